// The gather and the scatter behind indexing.
#pragma once

#include <weft/indexing.h>

namespace weft::array {

/// int32 indices for gather(), into an axis of this size. Those that change between a Program's runs cannot be checked
/// when it is built, and are clipped.
[[nodiscard]] Array checked_indices(const Array& indices, int64_t size, Bounds bounds);

/// Entries of the first axis, at int32 indices that are clipped to it.
[[nodiscard]] Array gather(const Array& table, const Array& indices);

/// A copy of x with values at the int32 positions of its flattened elements. A position of -1 is skipped.
[[nodiscard]] Array scatter(const Array& x, const Array& positions, const Array& values);

}  // namespace weft::array
