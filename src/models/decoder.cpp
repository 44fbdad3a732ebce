#include "models/decoder.h"

#include "base/fail.h"
#include "nn/kv_cache.h"
#include "nn/rope.h"

namespace weft::models {
namespace {

using namespace nn;

struct Sizes {
  int64_t layers, width, hidden, heads, kv_heads, head_dim, vocabulary;

  explicit Sizes(const Settings& settings)
      : layers(settings.size("num_hidden_layers")),
        width(settings.size("hidden_size")),
        hidden(settings.size("intermediate_size")),
        heads(settings.size("num_attention_heads")),
        kv_heads(settings.size("num_key_value_heads", heads)),
        head_dim(settings.size("head_dim", width / heads)),
        vocabulary(settings.size("vocab_size")) {
    if (head_dim > 512 || heads > 1024 || heads % kv_heads != 0 || hidden > 1 << 24) {
      fail("the model cannot have {} heads of size {} over {} key heads, and {} hidden units", heads, head_dim,
           kv_heads, hidden);
    }
  }
};

/// A norm that only some families have.
struct OptionalNorm {
  std::optional<RmsNorm> norm;

  Array operator()(const Array& x) const { return norm ? (*norm)(x) : x; }
};

struct Block {
  RmsNorm attention_norm, feed_forward_norm;
  OptionalNorm query_norm, key_norm, attended_norm, fed_norm;
  Linear query, key, value, output, gate, up, down;
  ActivationFunction activation;
  std::optional<Rope> rope;
  graph::Attention options;
  int64_t head_dim;

  [[nodiscard]] Array attend(size_t layer, const Array& x, const Batch& batch, const KvCache& cache) const {
    const auto rotate = [&](const Array& heads) { return rope ? (*rope)(heads, batch.positions) : heads; };
    const Array queries = rotate(query_norm(split_heads(query(x), head_dim)));
    const Array keys = rotate(key_norm(split_heads(key(x), head_dim)));
    return merge_heads(cache.attend(layer, queries, keys, split_heads(value(x), head_dim), batch, options));
  }

  [[nodiscard]] Array feed_forward(const Array& x) const { return down(activation(gate(x)) * up(x)); }
};

/// Finds a block's parts among the tensors.
struct Parts {
  Loader& loader;
  const DecoderDesign& design;
  const Sizes sizes{loader.settings};
  const Rope rope{loader, sizes.head_dim};

  [[nodiscard]] RmsNorm norm(const std::string& name, int64_t size, const RowOrder& order = {}) const {
    return {loader.vector(name + ".weight", size, order, design.norm_offset),
            loader.settings.number("rms_norm_eps", 1e-6)};
  }

  [[nodiscard]] OptionalNorm head_norm(const std::string& name) const {
    if (!design.head_norms) return {};
    return {norm(name, sizes.head_dim, rope.row_order(loader.settings, 1))};
  }

  [[nodiscard]] OptionalNorm output_norm(const std::string& name) const {
    return design.output_norms ? OptionalNorm{norm(name, sizes.width)} : OptionalNorm{};
  }

  /// The projection 'q', 'k' or 'v', which may be stored with the others.
  [[nodiscard]] Linear projection(const std::string& prefix, char role) const {
    const bool joined = loader.has(prefix + "qkv_proj.weight");
    const int64_t heads = role == 'q' ? sizes.heads : sizes.kv_heads;
    const int64_t heads_before = !joined || role == 'q' ? 0 : sizes.heads + (role == 'v' ? sizes.kv_heads : 0);
    const int64_t stored_heads = joined ? sizes.heads + 2 * sizes.kv_heads : heads;
    const int64_t dim = sizes.head_dim, first = heads_before * dim;
    return loader.linear(joined ? prefix + "qkv_proj" : prefix + role + "_proj", stored_heads * dim, sizes.width,
                         [&](const Settings& file) {
                           return role == 'v' ? row_range(first, heads * dim) : rope.row_order(file, heads, first);
                         });
  }

  [[nodiscard]] Linear expansion(const std::string& prefix, bool gate) const {
    if (!loader.has(prefix + "gate_up_proj.weight"))
      return loader.linear(prefix + (gate ? "gate_proj" : "up_proj"), sizes.hidden, sizes.width);
    return loader.linear(prefix + "gate_up_proj", 2 * sizes.hidden, sizes.width,
                         row_range(gate ? 0 : sizes.hidden, sizes.hidden));
  }

  [[nodiscard]] std::optional<Rope> rope_of(const LayerDesign& layer) const {
    if (!layer.rotates) return std::nullopt;
    return layer.rope_base > 0 ? Rope(layer.rope_base, sizes.head_dim) : rope;
  }

  [[nodiscard]] Block block(int64_t index) const {
    const std::string prefix = fmt::format("layers.{}.", index), attention = prefix + "self_attn.",
                      mlp = prefix + "mlp.";
    const LayerDesign layer = design.layer(index);
    const char* second_norm = design.output_norms ? "pre_feedforward_layernorm" : "post_attention_layernorm";
    return {.attention_norm = norm(prefix + "input_layernorm", sizes.width),
            .feed_forward_norm = norm(prefix + second_norm, sizes.width),
            .query_norm = head_norm(attention + "q_norm"),
            .key_norm = head_norm(attention + "k_norm"),
            .attended_norm = output_norm(prefix + "post_attention_layernorm"),
            .fed_norm = output_norm(prefix + "post_feedforward_layernorm"),
            .query = projection(attention, 'q'),
            .key = projection(attention, 'k'),
            .value = projection(attention, 'v'),
            .output = loader.linear(attention + "o_proj", sizes.width, sizes.heads * sizes.head_dim),
            .gate = expansion(mlp, /*gate=*/true),
            .up = expansion(mlp, /*gate=*/false),
            .down = loader.linear(mlp + "down_proj", sizes.width, sizes.hidden),
            .activation = activation_named(design.activation),
            .rope = rope_of(layer),
            .options = {.scale = design.score_scale, .window = layer.window, .softcap = design.score_softcap},
            .head_dim = sizes.head_dim};
  }
};

class Decoder final : public LanguageModel {
 public:
  explicit Decoder(const Parts& parts)
      : sizes_(parts.sizes),
        context_(rope_context(parts.loader)),
        embedding_scale_(parts.design.embedding_scale),
        logit_softcap_(parts.design.logit_softcap),
        embedding_(parts.loader.matrix("embed_tokens.weight", sizes_.vocabulary, sizes_.width)),
        norm_(parts.norm("norm", sizes_.width)),
        head_(parts.loader.output_head(embedding_, parts.design.tied_by_default)) {
    for (int64_t layer = 0; layer < sizes_.layers; ++layer) blocks_.push_back(parts.block(layer));
  }

  [[nodiscard]] int64_t vocabulary() const override { return sizes_.vocabulary; }
  [[nodiscard]] int64_t max_context() const override { return context_; }
  [[nodiscard]] CacheShape cache_shape() const override {
    CacheShape shape;
    for (const Block& block : blocks_)
      shape.attention.push_back({sizes_.kv_heads, sizes_.head_dim, block.options.window});
    return shape;
  }

  [[nodiscard]] Array logits(const Batch& batch, const KvCache& cache) const override {
    Array x = take(embedding_, batch.tokens);
    if (embedding_scale_ != 1) x = x * embedding_scale_;
    for (size_t layer = 0; layer < blocks_.size(); ++layer) {
      const Block& block = blocks_[layer];
      Array attended = block.attend(layer, block.attention_norm(x), batch, cache);
      if (layer + 1 == blocks_.size()) {
        x = batch.outputs_of(x);
        attended = batch.outputs_of(attended);
      }
      x = x + block.attended_norm(block.output(attended));
      x = x + block.fed_norm(block.feed_forward(block.feed_forward_norm(x)));
      batch.end_layer(x);
    }
    const Array logits = head_(norm_(x));
    return logit_softcap_ == 0 ? logits : logit_softcap_ * tanh(logits / logit_softcap_);
  }

 private:
  Sizes sizes_;
  int64_t context_;
  double embedding_scale_, logit_softcap_;
  Weights embedding_;
  RmsNorm norm_;
  Linear head_;
  std::vector<Block> blocks_;
};

}  // namespace

int64_t window_of(const Settings& settings, int64_t layer, bool slides_by_default) {
  const std::optional<std::string> kind = settings.text_at("layer_types", layer);
  if (kind && kind != "sliding_attention" && kind != "full_attention")
    fail("the layer type '{}' is not supported", *kind);
  return (kind ? kind == "sliding_attention" : slides_by_default) ? settings.count("sliding_window", 0) : 0;
}

std::shared_ptr<LanguageModel> load_decoder(Loader& loader, const DecoderDesign& design) {
  return std::make_shared<Decoder>(Parts{loader, design});
}

}  // namespace weft::models
