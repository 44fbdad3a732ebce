// Lets results take the place of arrays that nothing else holds. `order` is that of the outputs' outline.
#pragma once

#include "graph/node.h"

namespace weft::array {

/// Has assignments write to their target, and not to a copy. They join the outputs, since the old value is then gone.
void assign_in_place(std::span<graph::Node* const> order, std::vector<graph::NodePtr>& outputs);

/// A node that writes a large elementwise result over one of its operands, or null.
[[nodiscard]] graph::NodePtr map_in_place(std::span<graph::Node* const> order, const graph::NodePtr& output);

}  // namespace weft::array
