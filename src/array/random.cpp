#include <weft/ops.h>
#include <weft/random.h>

#include <cmath>
#include <numbers>
#include <utility>

#include "array/checks.h"
#include "array/maps.h"

namespace weft {

using graph::Function;

Array Generator::bits(const Shape& shape) {
  array::check_shape(shape);
  const int64_t count = graph::count_of(shape);
  const Array counters = astype(arange(count), DType::kUint64) + std::exchange(counter_, counter_ + count);
  return reshape(array::map(Function{"threefry"}, DType::kUint64, {counters, full({}, seed_, DType::kUint64)}), shape);
}

Array Generator::uniform(const Shape& shape, DType dtype) {
  if (!is_float(dtype)) array::refuse("a random float", dtype);
  // As many bits as the type holds exactly, so that nothing rounds up to 1.
  const int digits = dtype == DType::kFloat64 ? 53 : dtype == DType::kFloat32 ? 24 : dtype == DType::kFloat16 ? 11 : 8;
  const Array whole = astype(bitwise_right_shift(bits(shape), 64 - digits), array::wide_type(dtype));
  return astype(whole * std::ldexp(1.0, -digits), dtype);
}

// The Box-Muller transform.
Array Generator::normal(const Shape& shape, DType dtype) {
  if (!is_float(dtype)) array::refuse("a random float", dtype);
  const Array radius = sqrt(-2 * log(1 - uniform(shape, array::wide_type(dtype))));
  return astype(radius * cos(2 * std::numbers::pi * uniform(shape, array::wide_type(dtype))), dtype);
}

Array Generator::integers(int64_t low, int64_t high, const Shape& shape, DType dtype) {
  if (!is_integer(dtype)) array::refuse("a random integer", dtype);
  const uint64_t range = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
  if (low >= high || range > uint64_t{1} << 32 || !Scalar(low).fits(dtype) || !Scalar(high - 1).fits(dtype)) {
    fail<ShapeError>("cannot draw {} from {} up to {}", name_of(dtype), low, high);
  }
  // The whole part of the range times a 64-bit fraction, whose bias is below 2^-32.
  const Array fraction = bits(shape);
  const Array carry = bitwise_right_shift(bitwise_and(fraction, UINT32_MAX) * range, 32);
  return astype(bitwise_right_shift(bitwise_right_shift(fraction, 32) * range + carry, 32), dtype) + low;
}

Array Generator::permutation(int64_t count) { return argsort(bits({count})); }

}  // namespace weft
