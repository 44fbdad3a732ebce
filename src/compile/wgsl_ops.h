// The WGSL for each operation on one element. WGSL's arithmetic quirks stay here.
#pragma once

#include <string>

#include "graph/node.h"
#include "kernels/preprocessor.h"

namespace weft::compile {

/// The type that holds an element inside a kernel. An f16 is held as an f32.
[[nodiscard]] std::string_view value_type(DType dtype);

/// A map node's value, given the names of its inputs' values.
[[nodiscard]] std::string map_expression(const graph::Node& node, std::span<const std::string> inputs);

/// What wgsl/parts/team_reduce.wgsl needs to define a reduction of this name.
[[nodiscard]] kernels::Values reduction_values(const std::string& name, graph::Reduce op, DType dtype);

}  // namespace weft::compile
