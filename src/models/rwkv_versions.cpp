// Each version of RWKV's mix over time.
#include <cmath>

#include "models/architectures.h"
#include "models/rwkv.h"

namespace weft::models {
namespace {

using namespace nn;
using namespace rwkv;

/// A projection of a mix of the token and the one before.
struct MixedLinear {
  Array share;
  Linear projection;

  MixedLinear(const Parts& parts, const std::string& name)
      : share(parts.share(name[0])), projection(parts.projection(name)) {}
  Array operator()(const Shifted& x) const { return projection(x.mix(share)); }
};

/// A function of a stored vector, worked out once.
Array precomputed(const Parts& parts, const std::string& name, int64_t size, float (*function)(float)) {
  std::vector<float> values = parts.loader.floats(parts.prefix + name, size);
  for (float& value : values) value = function(value);
  return Array(values);
}

struct TimeMix4 {
  MixedLinear receptance, key, value;
  Array log_decay, bonus;

  Array operator()(const Shifted& x, const Context& c) const {
    return logistic(receptance(x)) *
           c.cache.recur(c.state, array::MeanRecurrence{key(x), value(x), log_decay, bonus}, c.batch);
  }
};

/// Versions 5 and 6 read the state before a token joins it, and add the token with a weight of its own.
struct BonusHeads {
  Array bonus;
  LayerNorm norm;

  Array operator()(const Array& receptance, const Array& key, const Array& value, const Array& decay,
                   const Context& c) const {
    const int64_t size = norm.weight.shape(1);
    const Array r = split_heads(receptance, size), k = split_heads(key, size), v = split_heads(value, size);
    const Array past =
        c.cache.recur(c.state, {.query = r, .key = k, .value = v, .decay = decay, .reads_first = true}, c.batch);
    return merge_heads(norm(past + sum(r * k * bonus, -1) * v));
  }
};

struct TimeMix5 {
  MixedLinear receptance, key, value;
  std::optional<MixedLinear> gate;  // From version 5.1.
  Array decay;
  BonusHeads heads;

  Array operator()(const Shifted& x, const Context& c) const {
    const Array y = heads(receptance(x), key(x), value(x), decay, c);
    return gate ? y * silu((*gate)(x)) : y;
  }
};

TimeMix load_time_mix5(const Parts& parts) {
  // Before version 5.2, a head's channels share one decay and one bonus.
  const int64_t size = parts.loader.settings.flag("decay_by_head", false) ? parts.heads : parts.channels;
  const Array bonus = parts.has("time_faaaa")
                          ? parts.vector("time_faaaa", size)
                          : precomputed(parts, "time_first", size, [](float x) { return std::exp(x); });
  const Array decay = precomputed(parts, "time_decay", size, [](float x) { return std::exp(-std::exp(x)); });
  TimeMix5 mix{{parts, "receptance"},
               {parts, "key"},
               {parts, "value"},
               std::nullopt,
               reshape(decay, {parts.heads, -1}),
               {reshape(bonus, {parts.heads, -1}), parts.head_norm()}};
  if (parts.has("gate.weight")) mix.gate.emplace(parts, "gate");
  return mix;
}

/// The shares of the token before, and the decay, depend on the token.
struct TimeMix6 {
  static constexpr std::string_view kInputs = "wkvrg";
  Array first_share;
  Weights shares_down;
  Linear key, value, receptance, gate;
  Array base_decay;
  Bottleneck decay;
  BonusHeads heads;
  std::vector<Array> base_shares;
  std::vector<Weights> shares_up;

  Array operator()(const Shifted& x, const Context& c) const {
    const Array narrow = tanh(linear(x.mix(first_share), shares_down));
    const auto input = [&](char letter) {
      const auto i = static_cast<int64_t>(kInputs.find(letter)), rank = shares_up[i].columns();
      return x.mix(base_shares[i] + linear(slice(narrow, 1, i * rank, (i + 1) * rank), shares_up[i]));
    };
    const Array w = exp(-exp(minimum(base_decay + decay(input('w'), tanh), 80)));
    return heads(receptance(input('r')), key(input('k')), value(input('v')), split_heads(w, heads.bonus.shape(1)), c) *
           silu(gate(input('g')));
  }
};

TimeMix load_time_mix6(const Parts& parts) {
  const int64_t ranks = parts.loader.settings.size("time_maa_w1_rank");
  TimeMix6 mix{parts.share('x'),
               parts.loader.unquantized_matrix(parts.prefix + "time_maa_w1", ranks, parts.width),
               parts.projection("key"),
               parts.projection("value"),
               parts.projection("receptance"),
               parts.projection("gate"),
               parts.vector("time_decay", parts.channels),
               parts.bottleneck("time_decay_w"),
               {parts.by_head("time_faaaa"), parts.head_norm()}};
  for (const char letter : TimeMix6::kInputs) {
    mix.base_shares.push_back(parts.share(letter));
    mix.shares_up.push_back(parts.loader.unquantized_matrix(parts.prefix + "time_maa_w2_" + letter, parts.width,
                                                            ranks / std::ssize(TimeMix6::kInputs)));
  }
  return mix;
}

/// The delta rule: before it adds a value, the state forgets some of what it holds along the key.
struct TimeMix7 {
  /// A number from 0 to 1 for each channel.
  struct Rate {
    Array share, base;
    Bottleneck change;

    Rate(const Parts& parts, const std::string& name)
        : share(parts.share(name[0])), base(parts.vector(name + "0", parts.channels)), change(parts.bottleneck(name)) {}
    Array operator()(const Shifted& x, ActivationFunction between = nullptr) const {
      return logistic(base + change(x.mix(share), between));
    }
  };
  MixedLinear receptance, key, value;
  Rate decay_rate, learning_rate;
  std::optional<Rate> first_values_rate;
  Array gate_share;
  Bottleneck gate;
  Array removal_scale, key_rate, bonus;
  LayerNorm norm;

  Array operator()(const Shifted& x, const Context& c) const {
    const auto heads = [&](const Array& y) { return split_heads(y, bonus.shape(1)); };
    const Array own = value(x);
    if (!c.first_values) c.first_values = own;
    const Array v = heads(first_values_rate ? (*first_values_rate)(x) * (*c.first_values - own) + own : own);
    const Array r = heads(receptance(x)), raw_key = heads(key(x)), rate = heads(learning_rate(x));
    const Array w = heads(exp(-std::exp(-0.5) * decay_rate(x, tanh)));
    const Array k = raw_key * (1 + (rate - 1) * key_rate);
    const Array removal = raw_key * removal_scale;
    const Array unit = removal * rsqrt(maximum(sum(removal * removal, -1), 1e-24));
    const Array y =
        c.cache.recur(c.state, {.query = r, .key = k, .value = v, .decay = w, .a = -unit, .b = unit * rate}, c.batch);
    return merge_heads(norm(y) + sum(r * k * bonus, -1) * v) * gate(x.mix(gate_share), logistic);
  }
};

TimeMix load_time_mix7(const Parts& parts) {
  TimeMix7 mix{{parts, "receptance"}, {parts, "key"},       {parts, "value"},     {parts, "w"},
               {parts, "a"},          std::nullopt,         parts.share('g'),     parts.bottleneck("g"),
               parts.by_head("k_k"),  parts.by_head("k_a"), parts.by_head("r_k"), parts.head_norm()};
  if (!parts.prefix.starts_with("blocks.0.")) mix.first_values_rate.emplace(parts, "v");
  return mix;
}

}  // namespace

std::shared_ptr<LanguageModel> load_rwkv4(Loader& loader) {
  return rwkv::load(loader, {3, loader.settings.size("attention_hidden_size")}, [](const Parts& parts) {
    return TimeMix4{{parts, "receptance"},
                    {parts, "key"},
                    {parts, "value"},
                    precomputed(parts, "time_decay", parts.channels, [](float x) { return -std::exp(x); }),
                    parts.vector("time_first", parts.channels)};
  });
}

std::shared_ptr<LanguageModel> load_rwkv5(Loader& loader) { return load_with_heads(loader, load_time_mix5); }
std::shared_ptr<LanguageModel> load_rwkv6(Loader& loader) { return load_with_heads(loader, load_time_mix6); }
std::shared_ptr<LanguageModel> load_rwkv7(Loader& loader) { return load_with_heads(loader, load_time_mix7); }

}  // namespace weft::models
