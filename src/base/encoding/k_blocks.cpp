// The K formats split 256 weights into groups, each with its own evenly spaced grid of values. The search has two
// steps:
// 1. Round each group to a few trial grids, refit each grid by least squares, and keep the best.
// 2. A block stores its grids as small multiples of shared f16 units, so try the multiples on either side.
// Inner loops run across groups, so that they vectorise without reordering any sum.
#include <algorithm>

#include "base/encoding/blocks.h"
#include "base/encoding/float16.h"

namespace weft::encoding {
namespace {

constexpr int kWeights = 256;

// A weight is scale * level - minimum.
struct Layout {
  int groups;
  int lowest_level, highest_level;
  int lowest_multiple, highest_multiple;
  bool has_minimum;
};

// The sum's last bit is worth 1. Unlike std::rint, this vectorises on every processor.
float round_small(float value) { return (value + 0x1.8p23f) - 0x1.8p23f; }

float clamp(float value, float lowest, float highest) { return std::min(std::max(value, lowest), highest); }

// Rounds away from zero, so that the largest multiple still fits when the unit is a coarse subnormal.
uint16_t to_unit(float wanted) {
  wanted = clamp(wanted, -kLargestF16, kLargestF16);
  const uint16_t nearest = to_f16(wanted);
  return nearest + (std::abs(from_f16(nearest)) < std::abs(wanted));
}

template <Layout kLayout>
class GridSearch {
  static constexpr int kGroups = kLayout.groups;
  static constexpr int kGroupSize = kWeights / kGroups;
  using PerGroup = std::array<float, kGroups>;

 public:
  struct Grids {
    PerGroup scale, minimum;
  };

  struct Quantized {
    uint16_t scale_unit, minimum_unit;
    Grids multiples;
    Bytes<kWeights> levels;  // Counted from the lowest level.
  };

  explicit GridSearch(const float* weights) : weights_(weights) {
    for (int i = 0; i < kGroupSize; ++i) {
      for (int g = 0; g < kGroups; ++g) columns_[i][g] = weights[g * kGroupSize + i];
    }
    highest_ = columns_[0];  // The lowest starts at zero, because a stored minimum can only subtract.
    for (const PerGroup& column : columns_) {
      for (int g = 0; g < kGroups; ++g) {
        lowest_[g] = std::min(lowest_[g], column[g]);
        highest_[g] = std::max(highest_[g], column[g]);
        sum_[g] += column[g];
      }
    }
  }

  /// Each trial grid spans a group's weights in this many steps more than the format has. More steps clip outliers.
  Quantized quantize(std::initializer_list<float> extra_steps) const {
    Best best;
    for (const float extra : extra_steps) {
      const Sums sums = round_to(spanning_grids(extra));
      const Grids fitted = least_squares(sums);
      best.offer(fitted, errors(fitted, sums));
    }
    Quantized block = nearest_storable(best.grids);
    assign_levels(block);
    return block;
  }

 private:
  struct Sums {
    PerGroup level, level_squared, level_times_weight;
  };

  struct Best {
    Grids grids{};
    PerGroup error;

    Best() { error.fill(std::numeric_limits<float>::infinity()); }

    void offer(const Grids& candidate, const PerGroup& candidate_error) {
      for (int g = 0; g < kGroups; ++g) {
        const bool better = candidate_error[g] < error[g];
        grids.scale[g] = std::array{grids.scale[g], candidate.scale[g]}[better];
        grids.minimum[g] = std::array{grids.minimum[g], candidate.minimum[g]}[better];
        error[g] = std::min(error[g], candidate_error[g]);
      }
    }
  };

  static float nearest_level(float weight, float inverse_scale, float minimum) {
    if constexpr (kLayout.has_minimum) weight += minimum;
    return round_small(clamp(weight * inverse_scale, kLayout.lowest_level, kLayout.highest_level));
  }

  Grids spanning_grids(float extra_steps) const {
    Grids grids{};
    for (int g = 0; g < kGroups; ++g) {
      if constexpr (kLayout.has_minimum) {
        grids.scale[g] = (highest_[g] - lowest_[g]) / (kLayout.highest_level + extra_steps);
        grids.minimum[g] = -lowest_[g] - grids.scale[g] * extra_steps / 2;
      } else {
        // The scale's sign gives the extreme weight the negative side, which has one more level.
        const float extreme = highest_[g] > -lowest_[g] ? highest_[g] : lowest_[g];
        grids.scale[g] = extreme / (kLayout.lowest_level - extra_steps);
      }
    }
    return grids;
  }

  Sums round_to(const Grids& grids) const {
    PerGroup inverse;
    std::ranges::transform(grids.scale, inverse.begin(), reciprocal_or_zero);
    Sums sums;
    for (int g = 0; g < kGroups; ++g) {
      float sum = 0, squares = 0, products = 0;
#pragma GCC unroll 32
      for (int i = 0; i < kGroupSize; ++i) {
        const float level = nearest_level(columns_[i][g], inverse[g], grids.minimum[g]);
        sum += level;
        squares += level * level;
        products += level * columns_[i][g];
      }
      sums.level[g] = sum;
      sums.level_squared[g] = squares;
      sums.level_times_weight[g] = products;
    }
    return sums;
  }

  // The grids that best fit the weights with their levels held fixed.
  Grids least_squares(const Sums& sums) const {
    Grids grids{};
    for (int g = 0; g < kGroups; ++g) {
      const float level = sums.level[g], squares = sums.level_squared[g], products = sums.level_times_weight[g];
      if constexpr (kLayout.has_minimum) {
        const float slope =
            (kGroupSize * products - level * sum_[g]) * reciprocal_or_zero(kGroupSize * squares - level * level);
        grids.minimum[g] = std::max(0.0f, (slope * level - sum_[g]) / kGroupSize);
      }
      grids.scale[g] = (products + grids.minimum[g] * level) * reciprocal_or_zero(squares);
    }
    return grids;
  }

  // Each group's squared error, less its weights' sum of squares, which is the same for every grid.
  PerGroup errors(const Grids& grids, const Sums& sums) const {
    PerGroup error;
    for (int g = 0; g < kGroups; ++g) {
      const float scale = grids.scale[g], minimum = grids.minimum[g];
      error[g] = scale * (scale * sums.level_squared[g] - 2 * sums.level_times_weight[g]);
      if constexpr (kLayout.has_minimum) {
        error[g] += minimum * (kGroupSize * minimum + 2 * (sum_[g] - scale * sums.level[g]));
      }
    }
    return error;
  }

  static uint16_t unit_for(const PerGroup& values) {
    const float extreme = std::ranges::max(values, {}, [](float value) { return std::abs(value); });
    return to_unit(extreme / (kLayout.lowest_multiple < 0 ? kLayout.lowest_multiple : kLayout.highest_multiple));
  }

  // `side` is -0.5 for the multiples below the values, and 0.5 for those above.
  static PerGroup multiples_beside(PerGroup values, uint16_t unit, float side) {
    const float inverse = reciprocal_or_zero(from_f16(unit));
    for (float& value : values) {
      value = round_small(clamp(value * inverse + side, kLayout.lowest_multiple, kLayout.highest_multiple));
    }
    return values;
  }

  static Grids stored_grids(const Quantized& block) {
    Grids grids = block.multiples;
    for (float& scale : grids.scale) scale *= from_f16(block.scale_unit);
    for (float& minimum : grids.minimum) minimum *= from_f16(block.minimum_unit);
    return grids;
  }

  Quantized nearest_storable(const Grids& ideal) const {
    Quantized block{.scale_unit = unit_for(ideal.scale), .minimum_unit = unit_for(ideal.minimum)};
    Best best;
    for (const float scale_side : {-0.5f, 0.5f}) {
      block.multiples.scale = multiples_beside(ideal.scale, block.scale_unit, scale_side);
      for (const float minimum_side : {-0.5f, 0.5f}) {
        block.multiples.minimum = multiples_beside(ideal.minimum, block.minimum_unit, minimum_side);
        const Grids grids = stored_grids(block);
        best.offer(block.multiples, errors(grids, round_to(grids)));
        if constexpr (!kLayout.has_minimum) break;
      }
    }
    block.multiples = best.grids;
    return block;
  }

  void assign_levels(Quantized& block) const {
    const Grids grids = stored_grids(block);
    for (int g = 0; g < kGroups; ++g) {
      const float inverse = reciprocal_or_zero(grids.scale[g]);
      std::array<float, kGroupSize> group;  // A copy, which the byte stores cannot alias.
      std::copy_n(weights_ + g * kGroupSize, kGroupSize, group.begin());
      for (int i = 0; i < kGroupSize; ++i) {
        const auto level = static_cast<int>(nearest_level(group[i], inverse, grids.minimum[g]));
        block.levels[g * kGroupSize + i] = level - kLayout.lowest_level;
      }
    }
  }

  const float* weights_;
  std::array<PerGroup, kGroupSize> columns_;  // columns_[i][g] is weight i of group g.
  PerGroup lowest_{}, highest_{}, sum_{};
};

template <int Levels>
constexpr Layout kWithMinimum{.groups = 8, .highest_level = Levels - 1, .highest_multiple = 63, .has_minimum = true};

constexpr Layout kQ6K{
    .groups = 16, .lowest_level = -32, .highest_level = 31, .lowest_multiple = -128, .highest_multiple = 127};

// Groups 0 to 3 take the low six bits of bytes 0 to 7. Groups 4 to 7 put their low nibbles in bytes 8 to 11, and their
// top two bits above those of the first groups.
Bytes<12> pack_six_bit_pairs(const std::array<float, 8>& scales, const std::array<float, 8>& minimums) {
  Bytes<12> packed;
  for (int g = 0; g < 4; ++g) {
    const auto later_scale = static_cast<int>(scales[g + 4]), later_minimum = static_cast<int>(minimums[g + 4]);
    packed[g] = static_cast<int>(scales[g]) | later_scale >> 4 << 6;
    packed[g + 4] = static_cast<int>(minimums[g]) | later_minimum >> 4 << 6;
    packed[g + 8] = (later_scale & 15) | later_minimum << 4;
  }
  return packed;
}

// Packs the `Width` bits above each nibble. Each run of 32 levels takes the next free bits of 32 bytes.
template <int Width>
Bytes<32 * Width> pack_high_bits(const Bytes<kWeights>& levels) {
  constexpr int kRunsPerByte = 8 / Width;
  Bytes<32 * Width> packed{};
  for (int run = 0; run < kWeights / 32; ++run) {
    for (int i = 0; i < 32; ++i) {
      packed[run / kRunsPerByte * 32 + i] |= levels[run * 32 + i] >> 4 << (run % kRunsPerByte * Width);
    }
  }
  return packed;
}

}  // namespace

BlockQ4K BlockQ4K::from(const float* weights) {
  const auto block = GridSearch<kWithMinimum<16>>(weights).quantize({0, -0.8f, -0.4f, 0.4f, 0.8f, 1.2f});
  return {block.scale_unit, block.minimum_unit, pack_six_bit_pairs(block.multiples.scale, block.multiples.minimum),
          pack_nibbles<32>(block.levels)};
}

BlockQ5K BlockQ5K::from(const float* weights) {
  const auto block = GridSearch<kWithMinimum<32>>(weights).quantize({0, -1.2f, -0.8f, -0.4f, 0.4f, 0.8f});
  return {block.scale_unit, block.minimum_unit, pack_six_bit_pairs(block.multiples.scale, block.multiples.minimum),
          pack_high_bits<1>(block.levels), pack_nibbles<32>(block.levels)};
}

BlockQ6K BlockQ6K::from(const float* weights) {
  const auto block = GridSearch<kQ6K>(weights).quantize({0, -0.6f, -1.2f, -1.8f, -2.4f, -3.0f, 0.5f});
  BlockQ6K packed{pack_nibbles<64>(block.levels), pack_high_bits<2>(block.levels), {}, block.scale_unit};
  std::ranges::copy(block.multiples.scale, packed.scales.begin());
  return packed;
}

}  // namespace weft::encoding
