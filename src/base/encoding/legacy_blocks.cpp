// The formats of 32 weights a block. Their arithmetic matches the gguf package's bit for bit, so each product has a
// statement of its own, which Clang does not fuse into a multiply-add.
#include <algorithm>
#include <bit>

#include "base/encoding/blocks.h"
#include "base/encoding/float16.h"

namespace weft::encoding {
namespace {

constexpr int kWeights = 32;

struct Quantized {
  uint16_t scale, lowest;
  Bytes<kWeights> levels;
};

// Magnitudes order as their bits do, and an integer maximum vectorises.
float largest_magnitude(const float* weights) {
  int32_t largest = 0;
  for (int i = 0; i < kWeights; ++i) largest = std::max(largest, std::bit_cast<int32_t>(std::abs(weights[i])));
  return std::bit_cast<float>(largest);
}

// The first weight of the largest magnitude takes level 0, and zero takes the middle level.
template <int Levels>
Quantized quantize_around_zero(const float* weights) {
  const float magnitude = largest_magnitude(weights);
  int extreme = kWeights;
  for (int i = 0; i < kWeights; ++i) extreme = std::min(extreme, std::abs(weights[i]) == magnitude ? i : kWeights);
  const float scale = weights[extreme] / (Levels * -0.5f);
  const float inverse = reciprocal_or_zero(scale);
  Quantized block{.scale = to_f16(scale)};
  for (int i = 0; i < kWeights; ++i) {
    const float steps = weights[i] * inverse;
    block.levels[i] = std::min(static_cast<int>(steps + (Levels + 1) * 0.5f), Levels - 1);
  }
  return block;
}

// The levels run from the lowest weight to the highest.
template <int Levels>
Quantized quantize_range(const float* weights) {
  float lowest = weights[0], highest = weights[0];
  for (int i = 1; i < kWeights; ++i) {
    lowest = std::min(lowest, weights[i]);
    highest = std::max(highest, weights[i]);
  }
  const float scale = (highest - lowest) / (Levels - 1);
  const float inverse = reciprocal_or_zero(scale);
  Quantized block{.scale = to_f16(scale), .lowest = to_f16(lowest)};
  for (int i = 0; i < kWeights; ++i) {
    const float steps = (weights[i] - lowest) * inverse;
    block.levels[i] = static_cast<int>(steps + 0.5f);  // NOLINT(bugprone-incorrect-roundings): as gguf rounds.
  }
  return block;
}

Bytes<4> pack_fifth_bits(const Bytes<kWeights>& levels) {
  uint32_t packed = 0;
  for (int i = 0; i < kWeights; ++i) packed |= (levels[i] >> 4 & 1u) << i;
  return std::bit_cast<Bytes<4>>(packed);
}

}  // namespace

BlockQ40 BlockQ40::from(const float* weights) {
  const Quantized block = quantize_around_zero<16>(weights);
  return {block.scale, pack_nibbles<16>(block.levels)};
}

BlockQ41 BlockQ41::from(const float* weights) {
  const Quantized block = quantize_range<16>(weights);
  return {block.scale, block.lowest, pack_nibbles<16>(block.levels)};
}

BlockQ50 BlockQ50::from(const float* weights) {
  const Quantized block = quantize_around_zero<32>(weights);
  return {block.scale, pack_fifth_bits(block.levels), pack_nibbles<16>(block.levels)};
}

BlockQ51 BlockQ51::from(const float* weights) {
  const Quantized block = quantize_range<32>(weights);
  return {block.scale, block.lowest, pack_fifth_bits(block.levels), pack_nibbles<16>(block.levels)};
}

BlockQ80 BlockQ80::from(const float* weights) {
  const float scale = largest_magnitude(weights) / 127;
  const float inverse = reciprocal_or_zero(scale);
  BlockQ80 block{.scale = to_f16(scale)};
  for (int i = 0; i < kWeights; ++i) {
    const float steps = weights[i] * inverse;
    // Equals std::round, which does not vectorise on every processor. The constant is the float just below 0.5.
    block.levels[i] = static_cast<int>(steps + std::copysign(0x1.fffffep-2f, steps));
  }
  return block;
}

}  // namespace weft::encoding
