// Seeded random arrays. Their bits are the same on every device.
#pragma once

#include <weft/array.h>

namespace weft {

/// Threefry-2x32, keyed by the seed, of a counter that each draw advances.
class Generator {
 public:
  explicit Generator(uint64_t seed) : seed_(seed) {}

  /// As uint64.
  [[nodiscard]] Array bits(const Shape& shape);
  /// From 0 up to, and not including, 1.
  [[nodiscard]] Array uniform(const Shape& shape, DType dtype = DType::kFloat32);
  [[nodiscard]] Array normal(const Shape& shape, DType dtype = DType::kFloat32);
  /// From `low` up to, and not including, `high`. The range may hold up to 2^32 values.
  [[nodiscard]] Array integers(int64_t low, int64_t high, const Shape& shape, DType dtype = DType::kInt32);
  [[nodiscard]] Array permutation(int64_t count);

 private:
  uint64_t seed_;
  uint64_t counter_ = 0;
};

}  // namespace weft
