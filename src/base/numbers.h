#pragma once

#include <cstdint>

namespace weft {

[[nodiscard]] constexpr int64_t ceil_div(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }

[[nodiscard]] constexpr int64_t round_up(int64_t value, int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// The smallest power of two that is at least `value`.
[[nodiscard]] constexpr int64_t ceil_pow2(int64_t value) {
  int64_t power = 1;
  while (power < value) power *= 2;
  return power;
}

/// The largest power of two that is at most `value`, or 1.
[[nodiscard]] constexpr int64_t floor_pow2(int64_t value) { return value < 1 ? 1 : ceil_pow2(value + 1) / 2; }

}  // namespace weft
