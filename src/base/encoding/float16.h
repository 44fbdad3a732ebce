// 16-bit floats, by bit arithmetic that vectorises without half-precision instructions. Ties round to even.
#pragma once

#include <bit>
#include <cstdint>

namespace weft::encoding {

inline constexpr float kLargestF16 = 65504;

/// `value` must round to a finite f16.
inline uint16_t to_f16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const int32_t magnitude = bits & 0x7fffffff;
  const int32_t normal = (magnitude - ((127 - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  // Floats just above 0.5 are as far apart as f16's subnormals, so the addition does the rounding.
  const int32_t subnormal = std::bit_cast<int32_t>(std::bit_cast<float>(magnitude) + 0.5f) & 0x7ff;
  return (bits >> 16 & 0x8000) | (magnitude < std::bit_cast<int32_t>(0x1p-14f) ? subnormal : normal);
}

inline float from_f16(uint16_t half) {
  const int32_t magnitude = half & 0x7fff;
  const int32_t exponent_shift = magnitude >= 0x7c00 ? 255 - 31 : 127 - 15;  // Infinity and NaN stay so.
  const int32_t normal = (magnitude << 13) + (exponent_shift << 23);
  const auto subnormal = std::bit_cast<int32_t>(magnitude * 0x1p-24f);
  return std::bit_cast<float>((half & 0x8000u) << 16 | (magnitude < 0x400 ? subnormal : normal));
}

/// `value` must not be NaN.
inline uint16_t to_bf16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

inline float from_bf16(uint16_t half) { return std::bit_cast<float>(uint32_t{half} << 16); }

}  // namespace weft::encoding
