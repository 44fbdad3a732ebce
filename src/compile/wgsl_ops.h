// The WGSL for each operation on one element. WGSL's arithmetic quirks stay here and in kernels/wgsl/math.
#pragma once

#include <string>

#include "compile/kernel.h"

namespace weft::compile {

/// The type that holds an element inside a kernel. Narrow types are held in 32 bits, and 64-bit integers in two words.
[[nodiscard]] std::string_view value_type(DType dtype);

/// What the names of a type's functions in wgsl/math end with.
[[nodiscard]] std::string_view type_suffix(DType dtype);

/// The function that makes a value of its word, or of its two words.
[[nodiscard]] std::string from_words(DType dtype);

/// What a file of wgsl/math needs to define its functions for a type.
[[nodiscard]] kernels::Values math_values(std::string_view library, DType dtype);

/// Includes the basic functions of a type.
void include_arithmetic(KernelBuilder& kernel, DType dtype);

/// The value of a Map or a Function, given the names of its inputs' values.
[[nodiscard]] std::string map_expression(KernelBuilder& kernel, const graph::Node& node,
                                         std::span<const std::string> inputs);

/// The bits of the value that a reduction starts from.
[[nodiscard]] uint64_t identity_bits(graph::Reduce op, DType dtype);

/// What wgsl/parts/team_reduce.wgsl needs to define a reduction of this name. A type of 8 bytes needs its arithmetic.
[[nodiscard]] kernels::Values reduction_values(const std::string& name, graph::Reduce op, DType dtype);

}  // namespace weft::compile
