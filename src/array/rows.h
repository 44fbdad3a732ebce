// The matrix whose rows run along some of an array's axes, which is what reductions, scans and sorts work on.
#pragma once

#include <weft/arguments.h>

#include <functional>

#include "graph/node.h"

namespace weft::array {

/// Applies a function of [rows, length] that keeps the count of rows, along an axis.
[[nodiscard]] Array along_axis(const Array& x, int axis, const std::function<Array(const Array&)>& of_rows);

/// Reduces real elements of 32 bits or more. A maximum or a minimum may drop NaN.
[[nodiscard]] Array reduce(graph::Reduce op, const Array& x, const Axes& axes);

/// The result of reducing nothing.
[[nodiscard]] Array identity_of(graph::Reduce op, DType dtype, Shape shape);

/// Reduces each chunk of the middle axis of [outer, length, inner], which gives [outer, chunks, inner]. The last chunk
/// may be short.
[[nodiscard]] Array reduce_chunks(graph::Reduce op, const Array& x, int64_t chunk);

/// Records a routine, or just the shape if that is empty.
[[nodiscard]] Array routine(const graph::Routine& op, const Shape& shape, const std::vector<Array>& inputs,
                            DType dtype);

}  // namespace weft::array
