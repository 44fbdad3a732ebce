// Sorting, and what builds on it. Sorts are stable, and NaN is greater than every number.
#pragma once

#include <weft/array.h>

namespace weft {

[[nodiscard]] Array argsort(const Array& x, int axis = -1, bool descending = false);
[[nodiscard]] Array sort(const Array& x, int axis = -1, bool descending = false);

/// The k greatest values, greatest first, and their indices.
[[nodiscard]] std::pair<Array, Array> topk(const Array& x, int64_t k, int axis = -1);

enum class Side : uint8_t { kLeft, kRight };

/// Where each value would go in a sorted vector, on that side of its equals.
[[nodiscard]] Array searchsorted(const Array& sorted, const Array& values, Side side = Side::kLeft);

[[nodiscard]] Array isin(const Array& x, const Array& set);

struct Unique {
  Array values;           ///< Sorted. Each NaN is a value of its own.
  Array indices;          ///< Where each first occurs in the flattened array.
  Array inverse_indices;  ///< Each element's place among the values.
  Array counts;
};

/// Waits for the count of values.
[[nodiscard]] Unique unique(const Array& x);

}  // namespace weft
