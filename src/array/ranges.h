// What the host knows of an array's integers without asking the GPU, which saves a wait when they serve as indices.
#pragma once

#include <optional>

#include "graph/node.h"

namespace weft::array {

/// The least and the greatest.
using Range = std::pair<int64_t, int64_t>;

/// Of integers on their way to the GPU, unless there are so many that the GPU does better.
[[nodiscard]] std::optional<Range> range_on_host(std::span<const std::byte> bytes, DType dtype);

/// Bounds that follow from an expression's operations. The elements need not reach them.
[[nodiscard]] std::optional<Range> bounds_of(const graph::Node& node);

}  // namespace weft::array
