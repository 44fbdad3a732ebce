#include "nn/rope.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/fail.h"

namespace weft::nn {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

std::string scaling_kind(const Settings& scaling) { return scaling.text("rope_type", scaling.text("type", "default")); }

/// How much of a frequency is left as it is. The rest is divided by the scaling's factor.
double unscaled_share(const Settings& settings, double frequency, int64_t pair, int64_t dim) {
  const Settings scaling = settings.group("rope_scaling");
  const std::string kind = scaling_kind(scaling);
  if (kind == "default") return 1;
  if (kind == "linear") return 0;
  if (kind != "llama3" && kind != "yarn") fail("RoPE scaling '{}' is not supported; linear, llama3 and yarn are", kind);
  const auto trained =
      static_cast<double>(scaling.size("original_max_position_embeddings", settings.size("max_position_embeddings")));
  if (kind == "llama3") {
    const double low = scaling.number("low_freq_factor");
    return std::clamp((trained * frequency / kTurn - low) / (scaling.number("high_freq_factor") - low), 0.0, 1.0);
  }
  const auto pair_with = [&](double turns) {
    return static_cast<double>(dim) / 2 * std::log(trained / (turns * kTurn)) /
           std::log(settings.number("rope_theta", 10000));
  };
  double first = pair_with(scaling.number("beta_fast", 32));
  double last = pair_with(scaling.number("beta_slow", 1));
  if (scaling.flag("truncate", true)) {
    first = std::floor(first);
    last = std::ceil(last);
  }
  first = std::max(first, 0.0);
  last = std::min(last, static_cast<double>(dim - 1));
  return 1 - std::clamp((static_cast<double>(pair) - first) / std::max(last - first, 0.001), 0.0, 1.0);
}

Array turns_a_position(const Loader& loader, int64_t dim) {
  const Settings& settings = loader.settings;
  if (settings.number("partial_rotary_factor", 1) != 1) fail("RoPE over part of a head is not supported");
  const std::vector<float> divisors =
      loader.has("rope_freqs.weight") ? loader.floats("rope_freqs.weight", dim / 2) : std::vector<float>(dim / 2, 1);
  const double factor = settings.group("rope_scaling").number("factor", 1);
  std::vector<int32_t> turns;
  for (int64_t pair = 0; pair < dim / 2; ++pair) {
    const double frequency =
        std::pow(settings.number("rope_theta", 10000), -2.0 * static_cast<double>(pair) / static_cast<double>(dim));
    const double scaled =
        std::lerp(frequency / factor, frequency, unscaled_share(settings, frequency, pair, dim)) / divisors[pair];
    const int64_t fixed = std::llround(scaled / kTurn * 0x1p32);
    turns.insert(turns.end(), {static_cast<int32_t>(-fixed), static_cast<int32_t>(fixed)});
  }
  return Array(turns);
}

}  // namespace

Rope::Rope(const Loader& loader, int64_t dim)
    : dim_(dim), interleaved_(loader.settings.flag("rope_interleaved", false)), turns_(turns_a_position(loader, dim)) {
  const Settings scaling = loader.settings.group("rope_scaling");
  if (scaling_kind(scaling) == "yarn")
    gain_ = scaling.number("attention_factor", 1 + 0.1 * std::log(std::max(scaling.number("factor"), 1.0)));
}

Array Rope::operator()(const Array& x, const Array& positions) const {
  // The integer product wraps once a turn, so the angle stays exact and within ±π, where sin and cos are accurate.
  const Array angles = (reshape(positions, {-1, 1, 1}) * turns_) * (kTurn * 0x1p-32);
  const Array partners = reshape(flip(reshape(x, {-1, 2}), 1), x.shape());
  const Array rotated = x * cos_within_pi(angles) + partners * sin_within_pi(angles);
  return gain_ == 1 ? rotated : rotated * gain_;
}

RowOrder Rope::row_order(int64_t heads) const {
  RowOrder order;
  if (interleaved_) return order;
  for (int64_t row = 0; row < heads * dim_; ++row)
    order.push_back(row / dim_ * dim_ + row % dim_ / 2 + row % 2 * (dim_ / 2));
  return order;
}

}  // namespace weft::nn
