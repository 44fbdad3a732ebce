// What plain and steered draws have in common.
#pragma once

#include <weft/ops.h>
#include <weft/sampling.h>

#include <array>

namespace weft::generate {

inline constexpr int64_t kSamplerSettings = 4;

/// As array::sample() takes them, for a choice among this many tokens.
[[nodiscard]] inline std::array<float, kSamplerSettings> sampler_settings(const Sampling& how, int64_t tokens) {
  return {how.temperature, how.top_k < tokens ? static_cast<float>(how.top_k) : 0, how.top_p, how.min_p};
}

/// A draw's randomness depends on the seed and the position alone, and not on what else runs.
[[nodiscard]] inline int32_t seed_at(uint64_t seed, int64_t position) {
  uint64_t bits = seed + 0x9e3779b97f4a7c15 * (position + 1);
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return static_cast<int32_t>(bits >> 32);
}

/// For logits [rows, vocabulary] and tokens [rows] or [rows, n]. The result is [rows, n].
[[nodiscard]] inline Array log_probability_of(const Array& logits, const Array& tokens) {
  const Array top = max(logits, 1);
  const Array chosen = take_along_axis(logits, reshape(tokens, {logits.shape(0), -1}), 1, Bounds::kClip);
  return chosen - top - log(sum(exp(logits - top), 1));
}

}  // namespace weft::generate
