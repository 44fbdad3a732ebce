// The quantised blocks that weft can write, field by field. Each weight is stored as a small integer, its level.
// `from` takes one block of finite weights, within the limit that encoding.cpp sets for the format.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "base/code_books.h"

namespace weft::encoding {

template <size_t Count>
using Bytes = std::array<uint8_t, Count>;

/// 32 weights: scale * (level - 8).
struct BlockQ40 {
  uint16_t scale;
  Bytes<16> nibbles;
  static BlockQ40 from(const float* weights);
};

/// 32 weights: scale * level + lowest.
struct BlockQ41 {
  uint16_t scale, lowest;
  Bytes<16> nibbles;
  static BlockQ41 from(const float* weights);
};

/// 32 weights: scale * (level - 16).
struct BlockQ50 {
  uint16_t scale;
  Bytes<4> high_bits;
  Bytes<16> nibbles;
  static BlockQ50 from(const float* weights);
};

/// 32 weights: scale * level + lowest.
struct BlockQ51 {
  uint16_t scale, lowest;
  Bytes<4> high_bits;
  Bytes<16> nibbles;
  static BlockQ51 from(const float* weights);
};

/// 32 weights: scale * level.
struct BlockQ80 {
  uint16_t scale;
  std::array<int8_t, 32> levels;
  static BlockQ80 from(const float* weights);
};

/// 8 groups of 32 weights: scale_unit * scale * level - minimum_unit * minimum.
struct BlockQ4K {
  uint16_t scale_unit, minimum_unit;
  Bytes<12> scales_and_minimums;
  Bytes<128> nibbles;
  static BlockQ4K from(const float* weights);
};

/// As Q4_K, with a fifth bit in each level.
struct BlockQ5K {
  uint16_t scale_unit, minimum_unit;
  Bytes<12> scales_and_minimums;
  Bytes<32> high_bits;
  Bytes<128> nibbles;
  static BlockQ5K from(const float* weights);
};

/// 16 groups of 16 weights: scale_unit * scale * (level - 32).
struct BlockQ6K {
  Bytes<128> nibbles;
  Bytes<64> high_bits;
  std::array<int8_t, 16> scales;
  uint16_t scale_unit;
  static BlockQ6K from(const float* weights);
};

/// 64 weights: largest * kBook[level]. Of each two neighbours, the first is in the high nibble, as in bitsandbytes.
template <const CodeBook& kBook>
struct BlockFloat4 {
  float largest;
  Bytes<32> nibbles;
  static BlockFloat4 from(const float* weights);
};

/// 128 weights: lowest + (highest - lowest) * level / 255, as in web-rwkv.
struct BlockInt8 {
  uint16_t lowest, highest;
  Bytes<128> levels;
  static BlockInt8 from(const float* weights);
};

/// Packs the low four bits of each level: `Run` levels fill the low nibbles of `Run` bytes, the next `Run` the high.
template <size_t Run, size_t Count>
Bytes<Count / 2> pack_nibbles(const Bytes<Count>& levels) {
  Bytes<Count / 2> packed;
  for (size_t start = 0; start < Count / 2; start += Run) {
    for (size_t i = 0; i < Run; ++i) {
      packed[start + i] = (levels[2 * start + i] & 15) | levels[2 * start + Run + i] << 4;
    }
  }
  return packed;
}

/// Zero where the reciprocal might not be finite.
inline float reciprocal_or_zero(float value) {
  return std::abs(value) < std::numeric_limits<float>::min() ? 0 : 1 / value;
}

}  // namespace weft::encoding
