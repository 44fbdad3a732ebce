// Reductions and running totals. Narrow floats add up in f32. Sums and products of narrow integers have 32 bits.
#pragma once

#include <weft/arguments.h>

namespace weft {

[[nodiscard]] Array sum(const Array& x, const Axes& axes = {});
[[nodiscard]] Array prod(const Array& x, const Axes& axes = {});
[[nodiscard]] Array mean(const Array& x, const Axes& axes = {});
/// The divisor is the count less `correction`.
[[nodiscard]] Array var(const Array& x, const Axes& axes = {}, double correction = 0);
[[nodiscard]] Array stddev(const Array& x, const Axes& axes = {}, double correction = 0);
[[nodiscard]] Array all(const Array& x, const Axes& axes = {});
[[nodiscard]] Array any(const Array& x, const Axes& axes = {});
[[nodiscard]] Array count_nonzero(const Array& x, const Axes& axes = {});

/// NaN wins all four. The last two give the first place, counted over the axes in row-major order.
[[nodiscard]] Array max(const Array& x, const Axes& axes = {});
[[nodiscard]] Array min(const Array& x, const Axes& axes = {});
[[nodiscard]] Array argmax(const Array& x, const Axes& axes = {});
[[nodiscard]] Array argmin(const Array& x, const Axes& axes = {});

[[nodiscard]] Array softmax(const Array& x, const Axes& axes = -1);

[[nodiscard]] Array cumulative_sum(const Array& x, int axis, bool include_initial = false);
[[nodiscard]] Array cumulative_prod(const Array& x, int axis, bool include_initial = false);
/// Differences of neighbours, taken `order` times.
[[nodiscard]] Array diff(const Array& x, int axis = -1, int order = 1);

}  // namespace weft
