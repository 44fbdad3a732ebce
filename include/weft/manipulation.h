// Operations that rearrange elements.
#pragma once

#include <weft/arguments.h>

namespace weft {

/// One size may be -1, for whatever is left.
[[nodiscard]] Array reshape(const Array& x, Shape shape);
[[nodiscard]] Shape broadcast_shapes(const Shape& a, const Shape& b);
[[nodiscard]] Array broadcast_to(const Array& x, Shape shape);
[[nodiscard]] Array permute_dims(const Array& x, const std::vector<int>& axes);
[[nodiscard]] Array moveaxis(const Array& x, const Axes& source, const Axes& destination);
[[nodiscard]] Array matrix_transpose(const Array& x);
[[nodiscard]] Array expand_dims(const Array& x, int axis);
[[nodiscard]] Array squeeze(const Array& x, const Axes& axes);
/// The entries from `start` up to `stop` along an axis, `step` apart.
[[nodiscard]] Array slice(const Array& x, int axis, int64_t start, int64_t stop, int64_t step = 1);
[[nodiscard]] Array flip(const Array& x, const Axes& axes = {});
[[nodiscard]] Array roll(const Array& x, int64_t shift, int axis);
[[nodiscard]] Array concat(const std::vector<Array>& arrays, int axis);
[[nodiscard]] Array stack(const std::vector<Array>& arrays, int axis);
[[nodiscard]] std::vector<Array> unstack(const Array& x, int axis);
[[nodiscard]] Array tile(const Array& x, const Shape& repetitions);
[[nodiscard]] Array repeat(const Array& x, int64_t repeats, int axis);
/// With a count for each entry. Waits for the counts.
[[nodiscard]] Array repeat(const Array& x, const Array& repeats, int axis);

}  // namespace weft
