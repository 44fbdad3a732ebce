// What all versions of RWKV share: a stack of blocks, each a mix over time and then a mix over channels.
#pragma once

#include "models/language_model.h"
#include "nn/kv_cache.h"
#include "nn/loader.h"

namespace weft::models::rwkv {

/// A layer's states, in order.
enum State : uint8_t { kTimeShift, kRecurrent, kChannelShift, kStatesALayer };

/// A block's normed input, and that of the token before.
struct Shifted {
  Array now, before;

  [[nodiscard]] Array mix(const Array& share_of_before) const { return now + (before - now) * share_of_before; }
};

/// What a mix over time needs beside its input.
struct Context {
  const nn::Batch& batch;
  const nn::KvCache& cache;
  size_t state;                        ///< The layer's recurrent one.
  std::optional<Array>& first_values;  ///< Version 7's later layers mix in those of the first.
};

/// Gives what goes into the block's output projection.
using TimeMix = std::function<Array(const Shifted&, const Context&)>;

/// The maps down to a few channels and up again, which stay unquantised.
struct Bottleneck {
  Weights down, up;

  Array operator()(const Array& x, nn::ActivationFunction between = nullptr) const {
    return linear(between != nullptr ? between(linear(x, down)) : linear(x, down), up);
  }
};

/// Finds a block's parts among the tensors that start with `prefix`.
struct Parts {
  nn::Loader& loader;
  std::string prefix;
  int64_t width = loader.settings.size("hidden_size");
  int64_t channels = loader.settings.size("attention_hidden_size");
  int64_t heads = loader.settings.size("num_attention_heads");

  [[nodiscard]] bool has(const std::string& name) const { return loader.has(prefix + name); }
  [[nodiscard]] Array vector(const std::string& name, int64_t size) const { return loader.vector(prefix + name, size); }
  [[nodiscard]] nn::Linear projection(const std::string& name) const {
    return loader.linear(prefix + name, channels, width);
  }
  /// The share of the token before in the input that this letter names.
  [[nodiscard]] Array share(char letter) const;
  /// `name`1 and `name`2.
  [[nodiscard]] Bottleneck bottleneck(const std::string& name) const;
  /// ln_x, which norms each head by itself.
  [[nodiscard]] nn::LayerNorm head_norm() const;
  /// A vector [channels] as [heads, size].
  [[nodiscard]] Array by_head(const std::string& name) const { return reshape(vector(name, channels), {heads, -1}); }
};

/// The bound keeps exp finite.
inline Array logistic(const Array& x) { return 1 / (1 + exp(minimum(-x, 80))); }

/// `state` is the shape of each layer's recurrent one, and `time_mix` loads a layer's mix over time.
[[nodiscard]] std::shared_ptr<LanguageModel> load(nn::Loader& loader, const Shape& state,
                                                  const std::function<TimeMix(const Parts&)>& time_mix);

/// The same for versions 5 to 7, whose state is a matrix for each head.
[[nodiscard]] std::shared_ptr<LanguageModel> load_with_heads(nn::Loader& loader,
                                                             const std::function<TimeMix(const Parts&)>& time_mix);

/// The states of a new sequence, from the "time_state" tensors of a checkpoint in the form of formats/rwkv.h.
[[nodiscard]] std::vector<float> tuned_start(const nn::Loader& loader, const nn::CacheShape& shape);

}  // namespace weft::models::rwkv
