#include "base/fail.h"
#include "models/architectures.h"

namespace weft::models {
namespace {

using namespace nn;

struct Sizes {
  int64_t layers, width, hidden, heads, vocabulary, context;
  double epsilon;

  explicit Sizes(const Settings& settings)
      : layers(settings.size("n_layer")),
        width(settings.size("n_embd")),
        hidden(settings.size("n_inner", 4 * width)),
        heads(settings.size("n_head")),
        vocabulary(settings.size("vocab_size")),
        context(settings.size("n_positions")),
        epsilon(settings.number("layer_norm_epsilon", 1e-5)) {
    const std::string activation = settings.text("activation_function", "gelu_new");
    if (activation != "gelu_new" && activation != "gelu_pytorch_tanh") {
      fail("the activation '{}' is not supported in this architecture", activation);
    }
    if (!settings.flag("scale_attn_weights", true) || settings.flag("scale_attn_by_inverse_layer_idx", false)) {
      fail("only GPT-2's usual scaling of attention is supported");
    }
    if (width % heads != 0) fail("a width of {} does not divide into {} heads", width, heads);
  }
};

/// One of the query, key and value projections, which are stored as one.
Linear third_of(Loader& loader, const std::string& prefix, int64_t width, int64_t third) {
  return loader.linear(prefix + "attn.c_attn", 3 * width, width, row_range(third * width, width));
}

struct Block {
  LayerNorm attention_norm, feed_forward_norm;
  Linear query, key, value, output, up, down;

  Block(Loader& loader, const Sizes& sizes, const std::string& prefix)
      : attention_norm(loader.layer_norm(prefix + "ln_1", sizes.width, sizes.epsilon)),
        feed_forward_norm(loader.layer_norm(prefix + "ln_2", sizes.width, sizes.epsilon)),
        query(third_of(loader, prefix, sizes.width, 0)),
        key(third_of(loader, prefix, sizes.width, 1)),
        value(third_of(loader, prefix, sizes.width, 2)),
        output(loader.linear(prefix + "attn.c_proj", sizes.width, sizes.width)),
        up(loader.linear(prefix + "mlp.c_fc", sizes.hidden, sizes.width)),
        down(loader.linear(prefix + "mlp.c_proj", sizes.width, sizes.hidden)) {}
};

class Gpt2 final : public LanguageModel {
 public:
  explicit Gpt2(Loader& loader)
      : sizes_(loader.settings),
        embedding_(loader.matrix("wte.weight", sizes_.vocabulary, sizes_.width)),
        position_embedding_(loader.matrix("wpe.weight", sizes_.context, sizes_.width)),
        norm_(loader.layer_norm("ln_f", sizes_.width, sizes_.epsilon)),
        head_(loader.output_head(embedding_, /*tied_by_default=*/true)) {
    for (int64_t layer = 0; layer < sizes_.layers; ++layer)
      blocks_.emplace_back(loader, sizes_, fmt::format("h.{}.", layer));
  }

  [[nodiscard]] int64_t vocabulary() const override { return sizes_.vocabulary; }
  [[nodiscard]] int64_t max_context() const override { return sizes_.context; }
  [[nodiscard]] CacheShape cache_shape() const override {
    return {sizes_.layers, sizes_.heads, sizes_.width / sizes_.heads};
  }

  [[nodiscard]] Array logits(const Batch& batch, const KvCache& cache) const override {
    const int64_t dim = sizes_.width / sizes_.heads;
    Array x = take(embedding_, batch.tokens) + take(position_embedding_, batch.positions);
    for (size_t layer = 0; layer < blocks_.size(); ++layer) {
      const Block& block = blocks_[layer];
      const Array normed = block.attention_norm(x);
      const Array attended =
          cache.attend(layer, split_heads(block.query(normed), dim), split_heads(block.key(normed), dim),
                       split_heads(block.value(normed), dim), batch);
      x = x + block.output(merge_heads(attended));
      x = x + block.down(gelu_tanh(block.up(block.feed_forward_norm(x))));
      batch.end_layer(x);
    }
    return head_(norm_(batch.outputs_of(x)));
  }

 private:
  Sizes sizes_;
  Weights embedding_, position_embedding_;
  LayerNorm norm_;
  Linear head_;
  std::vector<Block> blocks_;
};

}  // namespace

std::shared_ptr<LanguageModel> load_gpt2(Loader& loader) { return std::make_shared<Gpt2>(loader); }

}  // namespace weft::models
