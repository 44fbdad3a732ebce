#include "nn/rope.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/fail.h"

namespace weft::nn {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

std::string scaling_kind(const Settings& scaling) { return scaling.text("rope_type", scaling.text("type", "default")); }

/// The frequencies are those of the whole head, but only the first of them are used.
bool is_proportional(const Settings& settings) {
  return scaling_kind(settings.group("rope_scaling")) == "proportional";
}

int64_t original_context(const Settings& settings) {
  return settings.group("rope_scaling")
      .size("original_max_position_embeddings", settings.size("max_position_embeddings"));
}

/// How much of a frequency is left as it is. The rest is divided by the scaling's factor.
double unscaled_share(const Settings& settings, double frequency, int64_t pair, int64_t dim) {
  const Settings scaling = settings.group("rope_scaling");
  const std::string kind = scaling_kind(scaling);
  if (kind == "default" || kind == "longrope") return 1;
  if (kind == "linear" || kind == "proportional") return 0;
  if (kind != "llama3" && kind != "yarn")
    fail("RoPE scaling '{}' is not supported; linear, llama3, longrope, proportional and yarn are", kind);
  const auto trained = static_cast<double>(original_context(settings));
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

std::vector<double> plain_frequencies(double base, int64_t rotated) {
  std::vector<double> frequencies(rotated / 2);
  for (size_t pair = 0; pair < frequencies.size(); ++pair)
    frequencies[pair] = std::pow(base, -2.0 * static_cast<double>(pair) / static_cast<double>(rotated));
  return frequencies;
}

/// A divisor for each frequency, which GGUF has as a tensor.
std::vector<float> divisors_of(const Loader& loader, int64_t pairs) {
  const Settings scaling = loader.settings.group("rope_scaling");
  if (scaling_kind(scaling) != "longrope")
    return loader.has("rope_freqs.weight") ? loader.floats("rope_freqs.weight", pairs) : std::vector<float>(pairs, 1);
  const bool extended = rope_context(loader) > original_context(loader.settings);
  const std::string tensor = extended ? "rope_factors_long.weight" : "rope_factors_short.weight";
  return loader.has(tensor) ? loader.floats(tensor, pairs)
                            : scaling.numbers(extended ? "long_factor" : "short_factor", pairs);
}

double scaled(const Settings& settings, double frequency, int64_t pair, int64_t rotated) {
  const double turning = settings.number("partial_rotary_factor", 1) * static_cast<double>(rotated) / 2;
  if (is_proportional(settings) && static_cast<double>(pair + 1) > turning) return 0;
  const double factor = settings.group("rope_scaling").number("factor", 1);
  return std::lerp(frequency / factor, frequency, unscaled_share(settings, frequency, pair, rotated));
}

std::vector<double> scaled_frequencies(const Loader& loader, int64_t rotated) {
  const std::vector<float> divisors = divisors_of(loader, rotated / 2);
  std::vector<double> frequencies = plain_frequencies(loader.settings.number("rope_theta", 10000), rotated);
  for (int64_t pair = 0; pair < rotated / 2; ++pair) {
    if (!(divisors[pair] > 0)) fail("RoPE's factors must be positive");
    frequencies[pair] = scaled(loader.settings, frequencies[pair], pair, rotated) / divisors[pair];
  }
  return frequencies;
}

/// Values past the last frequency do not turn.
Array turns_a_position(const std::vector<double>& frequencies, int64_t dim) {
  std::vector<int32_t> turns;
  for (const double frequency : frequencies) {
    const int64_t fixed = std::llround(frequency / kTurn * 0x1p32);
    turns.insert(turns.end(), {static_cast<int32_t>(-fixed), static_cast<int32_t>(fixed)});
  }
  turns.resize(dim);
  return Array(turns);
}

}  // namespace

int64_t rotated_size(const Settings& settings, int64_t dim) {
  if (is_proportional(settings) && dim % 2 == 0) return dim;
  const double share = std::min(settings.number("partial_rotary_factor", 1), 2.0);
  const int64_t rotated = settings.size("rotary_dim", static_cast<int64_t>(static_cast<double>(dim) * share));
  if (rotated > dim || rotated % 2 != 0) fail("RoPE cannot turn {} of a head's {} values", rotated, dim);
  return rotated;
}

double rope_gain(const Settings& settings) {
  const Settings scaling = settings.group("rope_scaling");
  const std::string kind = scaling_kind(scaling);
  if (kind == "yarn")
    return scaling.number("attention_factor", 1 + 0.1 * std::log(std::max(scaling.number("factor"), 1.0)));
  if (kind != "longrope") return 1;
  const auto original = static_cast<double>(original_context(settings));
  const double factor =
      scaling.number("factor", static_cast<double>(settings.size("max_position_embeddings")) / original);
  return scaling.number("attention_factor", std::sqrt(1 + std::log(std::max(factor, 1.0)) / std::log(original)));
}

std::vector<float> scaling_divisors(const Settings& settings, int64_t rotated) {
  std::vector<float> divisors;
  for (const double frequency : plain_frequencies(settings.number("rope_theta", 10000), rotated))
    divisors.push_back(static_cast<float>(
        frequency / std::max(scaled(settings, frequency, std::ssize(divisors), rotated), frequency * 1e-30)));
  return divisors;
}

RowOrder paired_rows(int64_t heads, int64_t dim, int64_t rotated, int64_t first) {
  RowOrder order = row_range(first, heads * dim);
  for (int64_t row = 0; row < heads * dim; ++row) {
    const int64_t i = row % dim;
    if (i < rotated) order[row] += i / 2 + i % 2 * (rotated / 2) - i;
  }
  return order;
}

int64_t rope_context(const Loader& loader) {
  const int64_t most = loader.settings.size("max_position_embeddings");
  if (scaling_kind(loader.settings.group("rope_scaling")) != "longrope") return most;
  const int64_t original = original_context(loader.settings);
  return loader.choices.context > original ? most : std::min(original, most);
}

Rope::Rope(const Loader& loader, int64_t dim)
    : dim_(dim),
      rotated_(rotated_size(loader.settings, dim)),
      turns_(turns_a_position(scaled_frequencies(loader, rotated_), dim)) {
  const double gain = rope_gain(loader.settings);
  if (gain == 1) return;
  std::vector<float> gains(rotated_, static_cast<float>(gain));
  gains.resize(dim, 1);
  gains_ = rotated_ == dim ? full({dim}, gain) : Array(gains);
}

Rope::Rope(double base, int64_t dim)
    : dim_(dim), rotated_(dim), turns_(turns_a_position(plain_frequencies(base, dim), dim)) {}

Array Rope::operator()(const Array& x, const Array& positions) const {
  // The integer product wraps once a turn, so the angle stays exact and within ±π, where sin and cos are accurate.
  const Array angles = (reshape(positions, {-1, 1, 1}) * turns_) * (kTurn * 0x1p-32);
  const Array partners = reshape(flip(reshape(x, {-1, 2}), 1), x.shape());
  const Array rotated = x * cos_within_pi(angles) + partners * sin_within_pi(angles);
  return gains_ ? rotated * *gains_ : rotated;
}

Array Rope::unpaired(const Array& x) const {
  const Array halves = permute_dims(reshape(slice(x, 2, 0, rotated_), {-1, rotated_ / 2, 2}), {0, 2, 1});
  return concat({reshape(halves, {x.shape(0), -1, rotated_}), slice(x, 2, rotated_, dim_)}, 2);
}

RowOrder Rope::row_order(const Settings& file, int64_t heads, int64_t first) const {
  return file.flag("rope_interleaved", false) ? row_range(first, heads * dim_)
                                              : paired_rows(heads, dim_, rotated_, first);
}

}  // namespace weft::nn
