// Builds views, and maps their element numbers to their input's. Arguments are trusted: array/ checks them.
#pragma once

#include "graph/index.h"
#include "graph/node.h"

namespace weft::graph {

[[nodiscard]] std::vector<int64_t> row_major_strides(const Shape& shape);

[[nodiscard]] NodePtr view(const NodePtr& x, Shape shape, View layout);
[[nodiscard]] NodePtr reshape(const NodePtr& x, Shape shape);
[[nodiscard]] NodePtr broadcast(const NodePtr& x, Shape shape);
[[nodiscard]] NodePtr permute(const NodePtr& x, std::span<const size_t> axes);
/// `count` entries along an axis, from `start`, `step` apart.
[[nodiscard]] NodePtr slice(const NodePtr& x, size_t axis, int64_t start, int64_t count, int64_t step = 1);

/// Whether the node is a view that holds its input's elements in the same order.
[[nodiscard]] bool is_reshape(const Node& node);
/// The node under any reshapes.
[[nodiscard]] const Node* under_reshapes(const Node* node);

/// Which element of its input a view's element is.
[[nodiscard]] Index input_index(const Node& view, const Index& element);

/// The same with fewer divisions, for an element of which nothing is known. It peels off one axis after another, so
/// views of one shape share that work.
[[nodiscard]] Index peeled_input_index(const Node& view, const Index& element);

}  // namespace weft::graph
