// A slow, obvious decoder of the formats that weft writes. It shares no code with the encoder or the kernels.
#pragma once

#include <weft/error.h>
#include <weft/weight_format.h>

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/code_books.h"

namespace weft::testing {

/// One stored block. Positions are in bytes, and numbers are little-endian.
class ReferenceBlock {
 public:
  explicit ReferenceBlock(std::span<const std::byte> bytes) : bytes_(bytes) {}

  float weight(std::string_view format, int i) const {
    if (format == "f32") return std::bit_cast<float>(u16(0) | u16(2) << 16);
    if (format == "f16") return f16(0);
    if (format == "bf16") return std::bit_cast<float>(u16(0) << 16);
    if (format == "q4_0") return f16(0) * (nibble(2, 16, i) - 8);
    if (format == "q4_1") return f16(0) * nibble(4, 16, i) + f16(2);
    if (format == "q5_0") return f16(0) * (nibble(6, 16, i) + 16 * bits(2 + i / 8, i % 8, 1) - 16);
    if (format == "q5_1") return f16(0) * (nibble(8, 16, i) + 16 * bits(4 + i / 8, i % 8, 1)) + f16(2);
    if (format == "q8_0") return f16(0) * i8(2 + i);
    if (format == "q4_k") return scale_and_lower(i / 32, nibble(16, 32, i));
    if (format == "q5_k") return scale_and_lower(i / 32, nibble(48, 32, i) + 16 * bits(16 + i % 32, i / 32, 1));
    if (format == "q6_k") {
      const int high = bits(128 + i / 128 * 32 + i % 32, i % 128 / 32 * 2, 2);
      return f16(208) * i8(192 + i / 16) * (nibble(0, 64, i) + 16 * high - 32);
    }
    if (format == "nf4") return from_book(kNf4Book, i);
    if (format == "sf4") return from_book(kSf4Book, i);
    if (format == "fp4") return from_book(kFp4Book, i);
    if (format == "int8") return f16(0) + (f16(2) - f16(0)) * bits(4 + i, 0, 8) / 255;
    throw Error("no reference decoder for " + std::string(format));
  }

 private:
  int bits(int at, int first, int count) const { return std::to_integer<int>(bytes_[at] >> first) % (1 << count); }
  int i8(int at) const { return bits(at, 0, 7) - 128 * bits(at, 7, 1); }
  uint32_t u16(int at) const { return bits(at, 0, 8) + 256 * bits(at + 1, 0, 8); }

  float f16(int at) const {
    const float sign = bits(at + 1, 7, 1) ? -1 : 1;
    const int exponent = bits(at + 1, 2, 5);
    const float fraction = (u16(at) % 1024) / 1024.0f;
    if (exponent == 31) return fraction == 0 ? sign * INFINITY : NAN;
    return sign * (exponent == 0 ? std::ldexp(fraction, -14) : std::ldexp(1 + fraction, exponent - 15));
  }

  float from_book(const CodeBook& book, int i) const {
    return weight("f32", 0) * book[bits(4 + i / 2, i % 2 ? 0 : 4, 4)];
  }

  // Each `run` bytes hold `run` weights in their low nibbles, and the next `run` weights in their high nibbles.
  int nibble(int start, int run, int i) const {
    return bits(start + i / (2 * run) * run + i % run, i / run % 2 * 4, 4);
  }

  // Q4_K and Q5_K begin with two f16 units, then 12 bytes with a 6-bit scale and minimum for each of 8 groups.
  float scale_and_lower(int group, int level) const {
    const int scale = group < 4 ? bits(4 + group, 0, 6) : bits(8 + group, 0, 4) + 16 * bits(group, 6, 2);
    const int minimum = group < 4 ? bits(8 + group, 0, 6) : bits(8 + group, 4, 4) + 16 * bits(4 + group, 6, 2);
    return f16(0) * scale * level - f16(2) * minimum;
  }

  std::span<const std::byte> bytes_;
};

/// The weights in `bytes`, a whole number of blocks.
inline std::vector<float> reference_decode(const WeightFormat& format, std::span<const std::byte> bytes) {
  if (bytes.size() % format.block_bytes != 0) throw Error("reference_decode needs a whole number of blocks");
  std::vector<float> weights;
  for (size_t start = 0; start < bytes.size(); start += format.block_bytes) {
    const ReferenceBlock block(bytes.subspan(start, format.block_bytes));
    for (int i = 0; i < format.block_weights; ++i) weights.push_back(block.weight(format.name, i));
  }
  return weights;
}

}  // namespace weft::testing
