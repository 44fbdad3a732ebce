// The formats of web-rwkv and bitsandbytes. A block's extremes fix its levels, and each weight takes the nearest.
#include <algorithm>
#include <numeric>

#include "base/encoding/blocks.h"
#include "base/encoding/float16.h"

namespace weft::encoding {
namespace {

/// A code book in ascending order, where a value's rank is the count of midpoints below it.
struct SortedBook {
  Bytes<16> levels{};
  std::array<float, 15> midpoints{};

  constexpr explicit SortedBook(const CodeBook& book) {
    std::iota(levels.begin(), levels.end(), 0);
    std::ranges::sort(levels, {}, [&](uint8_t level) { return book[level]; });
    for (size_t i = 0; i < midpoints.size(); ++i) midpoints[i] = (book[levels[i]] + book[levels[i + 1]]) / 2;
  }
};

}  // namespace

template <const CodeBook& kBook>
BlockFloat4<kBook> BlockFloat4<kBook>::from(const float* weights) {
  static constexpr SortedBook kSorted(kBook);
  constexpr int kWeights = 64;
  BlockFloat4 block{};
  for (int i = 0; i < kWeights; ++i) block.largest = std::max(block.largest, std::abs(weights[i]));
  const float inverse = reciprocal_or_zero(block.largest);
  std::array<int, kWeights> ranks{};
  for (const float midpoint : kSorted.midpoints) {
    for (int i = 0; i < kWeights; ++i) ranks[i] += weights[i] * inverse > midpoint;
  }
  for (int i = 0; i < kWeights / 2; ++i)
    block.nibbles[i] = kSorted.levels[ranks[2 * i]] << 4 | kSorted.levels[ranks[2 * i + 1]];
  return block;
}

template struct BlockFloat4<kNf4Book>;
template struct BlockFloat4<kSf4Book>;
template struct BlockFloat4<kFp4Book>;

BlockInt8 BlockInt8::from(const float* weights) {
  constexpr int kWeights = 128;
  const auto [least, most] = std::minmax_element(weights, weights + kWeights);
  BlockInt8 block{.lowest = to_f16(*least), .highest = to_f16(*most)};
  const float lowest = from_f16(block.lowest);
  const float inverse = 255 * reciprocal_or_zero(from_f16(block.highest) - lowest);
  for (int i = 0; i < kWeights; ++i)
    block.levels[i] = static_cast<uint8_t>(std::clamp((weights[i] - lowest) * inverse + 0.5F, 0.0F, 255.0F));
  return block;
}

}  // namespace weft::encoding
