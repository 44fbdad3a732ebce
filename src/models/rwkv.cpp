#include "models/rwkv.h"

#include <cmath>

#include "base/fail.h"

namespace weft::models::rwkv {
namespace {

using namespace nn;

struct ChannelMix {
  struct Gate {
    Array share;
    Linear projection;
  };
  Array key_share;
  Linear key, value;
  std::optional<Gate> gate;  // Version 7 has none.

  Array operator()(const Shifted& x) const {
    const Array active = maximum(key(x.mix(key_share)), 0);
    const Array y = value(active * active);
    return gate ? y * logistic(gate->projection(x.mix(gate->share))) : y;
  }
};

ChannelMix load_channel_mix(const Parts& parts) {
  Loader& loader = parts.loader;
  const int64_t hidden = loader.settings.size("intermediate_size");
  ChannelMix mix{parts.share('k'), loader.linear(parts.prefix + "key", hidden, parts.width),
                 loader.linear(parts.prefix + "value", parts.width, hidden)};
  if (loader.settings.text("model_type") != "rwkv7")
    mix.gate = {parts.share('r'), loader.linear(parts.prefix + "receptance", parts.width, parts.width)};
  return mix;
}

struct Block {
  LayerNorm time_norm, channel_norm;
  TimeMix time_mix;
  Linear output;
  ChannelMix channel_mix;
  double scale;  // Undoes the division of weights that keeps f16 runtimes in range.

  [[nodiscard]] Array scaled(const Array& y) const { return scale == 1 ? y : y * scale; }
};

class Rwkv final : public LanguageModel {
 public:
  Rwkv(Loader& loader, const Shape& state, const std::function<TimeMix(const Parts&)>& time_mix)
      : embedding_(
            loader.matrix("emb.weight", loader.settings.size("vocab_size"), loader.settings.size("hidden_size"))),
        first_norm_(norm(loader, "blocks.0.ln0")),
        last_norm_(norm(loader, "ln_out")),
        head_(loader.linear("head", embedding_.rows(), embedding_.columns())) {
    const int64_t width = embedding_.columns(), rescale_every = loader.settings.count("rescale_every", 0);
    for (int64_t layer = 0; layer < loader.settings.size("num_hidden_layers"); ++layer) {
      const std::string prefix = fmt::format("blocks.{}.", layer);
      const Parts parts{loader, prefix + "att."};
      blocks_.push_back({norm(loader, prefix + "ln1"), norm(loader, prefix + "ln2"), time_mix(parts),
                         loader.linear(parts.prefix + "output", width, parts.channels),
                         load_channel_mix({loader, prefix + "ffn."}),
                         std::ldexp(1.0, rescale_every > 0 ? layer / rescale_every : 0)});
      shape_.states.insert(shape_.states.end(), {{1, width}, state, {1, width}});
    }
    if (loader.has("blocks.0.att.time_state")) shape_.start = tuned_start(loader, shape_);
  }

  [[nodiscard]] int64_t vocabulary() const override { return embedding_.rows(); }
  /// A recurrent model has no limit of its own.
  [[nodiscard]] int64_t max_context() const override { return 1 << 30; }
  [[nodiscard]] CacheShape cache_shape() const override { return shape_; }

  [[nodiscard]] Array logits(const Batch& batch, const KvCache& cache) const override {
    std::optional<Array> first_values;
    Array x = first_norm_(take(embedding_, batch.tokens));
    for (size_t layer = 0; layer < blocks_.size(); ++layer) {
      const Block& block = blocks_[layer];
      const auto shifted = [&](State state, const Array& normed) {
        const std::vector<Array> past = cache.recall(layer * kStatesALayer + state, normed, batch);
        return Shifted{past[0], past[1]};
      };
      const Context context{batch, cache, layer * kStatesALayer + kRecurrent, first_values};
      x = x + block.scaled(block.output(block.time_mix(shifted(kTimeShift, block.time_norm(x)), context)));
      x = x + block.scaled(block.channel_mix(shifted(kChannelShift, block.channel_norm(x))));
      batch.end_layer(x);
    }
    return head_(last_norm_(batch.outputs_of(x)));
  }

 private:
  static LayerNorm norm(const Loader& loader, const std::string& name) {
    return loader.layer_norm(name, loader.settings.size("hidden_size"),
                             loader.settings.number("layer_norm_epsilon", 1e-5));
  }

  Weights embedding_;
  LayerNorm first_norm_, last_norm_;
  Linear head_;
  std::vector<Block> blocks_;
  CacheShape shape_;
};

}  // namespace

Array Parts::share(char letter) const {
  const std::string type = loader.settings.text("model_type");
  if (type == "rwkv7") return vector(std::string("x_") + letter, width);
  if (type == "rwkv6") return vector(std::string("time_maa_") + letter, width);
  // Earlier versions store the share of the token itself.
  std::vector<float> shares = loader.floats(prefix + "time_mix_" + letter, width);
  for (float& share : shares) share = 1 - share;
  return Array(shares);
}

Bottleneck Parts::bottleneck(const std::string& name) const {
  const int64_t rank = loader.settings.size((name + "1_rank").c_str());
  return {loader.unquantized_matrix(prefix + name + "1", rank, width),
          loader.unquantized_matrix(prefix + name + "2", channels, rank)};
}

LayerNorm Parts::head_norm() const { return {by_head("ln_x.weight"), by_head("ln_x.bias"), 64e-5}; }

std::shared_ptr<LanguageModel> load(Loader& loader, const Shape& state,
                                    const std::function<TimeMix(const Parts&)>& time_mix) {
  return std::make_shared<Rwkv>(loader, state, time_mix);
}

std::shared_ptr<LanguageModel> load_with_heads(Loader& loader, const std::function<TimeMix(const Parts&)>& time_mix) {
  const Parts sizes{loader};
  if (sizes.channels % sizes.heads != 0) fail("{} channels do not divide among {} heads", sizes.channels, sizes.heads);
  const int64_t size = sizes.channels / sizes.heads;
  return load(loader, {sizes.heads, size, size}, time_mix);
}

std::vector<float> tuned_start(const Loader& loader, const CacheShape& shape) {
  std::vector<float> values;
  for (size_t i = 0; i < shape.states.size(); ++i) {
    const int64_t size = graph::count_of(shape.states[i]);
    const std::vector<float> state =
        i % kStatesALayer == kRecurrent
            ? loader.floats(fmt::format("blocks.{}.att.time_state", i / kStatesALayer), size)
            : std::vector<float>(size);
    values.insert(values.end(), state.begin(), state.end());
  }
  return values;
}

}  // namespace weft::models::rwkv
