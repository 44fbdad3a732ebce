// Records maps, for the operations that are built from them.
#pragma once

#include <weft/array.h>

#include "graph/node.h"

namespace weft::array {

/// A Map or a Function of the inputs, which are broadcast and not converted.
[[nodiscard]] Array map(graph::Op op, DType dtype, std::initializer_list<Array> inputs);

[[nodiscard]] Array make_complex(const Array& real, const Array& imag);

/// The type of a function whose values need not be whole.
[[nodiscard]] DType float_type(DType dtype);

/// The type of 32 bits or more that holds a type's values.
[[nodiscard]] DType wide_type(DType dtype);

/// uint32 or uint64 keys that order as a real array does, with NaN last, and the way back.
[[nodiscard]] Array to_keys(const Array& x);
[[nodiscard]] Array from_keys(const Array& keys, DType dtype);

/// Keys by which the two zeros are equal too.
[[nodiscard]] Array order_keys(const Array& x, std::string_view operation);

}  // namespace weft::array
