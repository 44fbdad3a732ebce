// Llama, and the families that differ from it only in settings and biases: Mistral, SmolLM2 and Qwen2.
#include "base/fail.h"
#include "models/architectures.h"
#include "nn/rope.h"

namespace weft::models {
namespace {

using namespace nn;

struct Sizes {
  int64_t layers, width, hidden, heads, kv_heads, head_dim, vocabulary, context;
  double epsilon;

  explicit Sizes(const Settings& settings)
      : layers(settings.size("num_hidden_layers")),
        width(settings.size("hidden_size")),
        hidden(settings.size("intermediate_size")),
        heads(settings.size("num_attention_heads")),
        kv_heads(settings.size("num_key_value_heads", heads)),
        head_dim(settings.size("head_dim", width / heads)),
        vocabulary(settings.size("vocab_size")),
        context(settings.size("max_position_embeddings")),
        epsilon(settings.number("rms_norm_eps", 1e-6)) {
    const std::string activation = settings.text("hidden_act", "silu");
    if (activation != "silu") fail("the activation '{}' is not supported in this architecture", activation);
    if (head_dim > 512 || heads > 1024 || heads % kv_heads != 0) {
      fail("the model cannot have {} heads of size {} over {} key heads", heads, head_dim, kv_heads);
    }
  }
};

/// 0 if the layer sees every key.
int64_t window_of(const Settings& settings, int64_t layer) {
  if (settings.text("model_type") == "qwen2") {
    const int64_t first = settings.count("max_window_layers", 28);
    const std::string kind = settings.text_at("layer_types", layer).value_or(layer < first ? "full_attention" : "");
    if (kind == "full_attention") return 0;
  }
  return settings.count("sliding_window", 0);
}

struct Block {
  RmsNorm attention_norm, feed_forward_norm;
  Linear query, key, value, output, gate, up, down;
  int64_t window;

  Block(Loader& loader, const Sizes& sizes, const Rope& rope, const std::string& prefix, int64_t window)
      : attention_norm{loader.vector(prefix + "input_layernorm.weight", sizes.width), sizes.epsilon},
        feed_forward_norm{loader.vector(prefix + "post_attention_layernorm.weight", sizes.width), sizes.epsilon},
        query(loader.linear(prefix + "self_attn.q_proj", sizes.heads * sizes.head_dim, sizes.width,
                            rope.row_order(sizes.heads))),
        key(loader.linear(prefix + "self_attn.k_proj", sizes.kv_heads * sizes.head_dim, sizes.width,
                          rope.row_order(sizes.kv_heads))),
        value(loader.linear(prefix + "self_attn.v_proj", sizes.kv_heads * sizes.head_dim, sizes.width)),
        output(loader.linear(prefix + "self_attn.o_proj", sizes.width, sizes.heads * sizes.head_dim)),
        gate(loader.linear(prefix + "mlp.gate_proj", sizes.hidden, sizes.width)),
        up(loader.linear(prefix + "mlp.up_proj", sizes.hidden, sizes.width)),
        down(loader.linear(prefix + "mlp.down_proj", sizes.width, sizes.hidden)),
        window(window) {}

  [[nodiscard]] Array feed_forward(const Array& x) const { return down(silu(gate(x)) * up(x)); }
};

class Llama final : public LanguageModel {
 public:
  explicit Llama(Loader& loader)
      : sizes_(loader.settings),
        rope_(loader, sizes_.head_dim),
        embedding_(loader.matrix("embed_tokens.weight", sizes_.vocabulary, sizes_.width)),
        norm_{loader.vector("norm.weight", sizes_.width), sizes_.epsilon},
        head_(loader.output_head(embedding_, /*tied_by_default=*/false)) {
    for (int64_t layer = 0; layer < sizes_.layers; ++layer) {
      blocks_.emplace_back(loader, sizes_, rope_, fmt::format("layers.{}.", layer), window_of(loader.settings, layer));
    }
  }

  [[nodiscard]] int64_t vocabulary() const override { return sizes_.vocabulary; }
  [[nodiscard]] int64_t max_context() const override { return sizes_.context; }
  [[nodiscard]] CacheShape cache_shape() const override { return {sizes_.layers, sizes_.kv_heads, sizes_.head_dim}; }

  [[nodiscard]] Array logits(const Batch& batch, const KvCache& cache) const override {
    Array x = take(embedding_, batch.tokens);
    for (size_t layer = 0; layer < blocks_.size(); ++layer) {
      const Block& block = blocks_[layer];
      Array attended = attend(layer, block.attention_norm(x), batch, cache);
      if (layer + 1 == blocks_.size()) {
        x = batch.outputs_of(x);
        attended = batch.outputs_of(attended);
      }
      x = x + block.output(attended);
      x = x + block.feed_forward(block.feed_forward_norm(x));
    }
    return head_(norm_(x));
  }

 private:
  [[nodiscard]] Array attend(size_t layer, const Array& x, const Batch& batch, const KvCache& cache) const {
    const Block& block = blocks_[layer];
    const Array queries = rope_(split_heads(block.query(x), sizes_.head_dim), batch.positions);
    const Array keys = rope_(split_heads(block.key(x), sizes_.head_dim), batch.positions);
    const Array values = split_heads(block.value(x), sizes_.head_dim);
    return merge_heads(cache.attend(layer, queries, keys, values, batch, {.window = block.window}));
  }

  Sizes sizes_;
  Rope rope_;
  Weights embedding_;
  RmsNorm norm_;
  Linear head_;
  std::vector<Block> blocks_;
};

}  // namespace

std::shared_ptr<LanguageModel> load_llama(Loader& loader) { return std::make_shared<Llama>(loader); }

}  // namespace weft::models
