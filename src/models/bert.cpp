// BERT, which MiniLM and E5 are too, and RoBERTa and XLM-RoBERTa, which differ in where their positions start.
#include "array/stateful_ops.h"
#include "base/fail.h"
#include "formats/checkpoint.h"
#include "models/encoder.h"
#include "nn/loader.h"

namespace weft::models {
namespace {

using namespace nn;

struct Sizes {
  int64_t layers, width, hidden, heads, vocabulary, positions, first_position;
  double epsilon;

  explicit Sizes(const Settings& settings)
      : layers(settings.size("num_hidden_layers")),
        width(settings.size("hidden_size")),
        hidden(settings.size("intermediate_size")),
        heads(settings.size("num_attention_heads")),
        vocabulary(settings.size("vocab_size")),
        positions(settings.size("max_position_embeddings")),
        first_position(settings.text("model_type") == "bert" ? 0 : settings.count("pad_token_id", 1) + 1),
        epsilon(settings.number("layer_norm_eps", 1e-12)) {
    const std::string kind = settings.text("position_embedding_type", "absolute");
    if (kind != "absolute") fail("the position embedding '{}' is not supported", kind);
    if (settings.flag("is_decoder", false)) fail("BERT as a decoder is not supported");
    if (width % heads != 0) fail("a width of {} does not divide into {} heads", width, heads);
    if (positions < first_position + 2) fail("{} positions leave no room for a text", positions);
  }
};

struct Block {
  Linear query, key, value, output, up, down;
  LayerNorm attention_norm, feed_forward_norm;

  Block(Loader& loader, const Sizes& sizes, const std::string& prefix)
      : query(loader.linear(prefix + "attention.self.query", sizes.width, sizes.width)),
        key(loader.linear(prefix + "attention.self.key", sizes.width, sizes.width)),
        value(loader.linear(prefix + "attention.self.value", sizes.width, sizes.width)),
        output(loader.linear(prefix + "attention.output.dense", sizes.width, sizes.width)),
        up(loader.linear(prefix + "intermediate.dense", sizes.hidden, sizes.width)),
        down(loader.linear(prefix + "output.dense", sizes.width, sizes.hidden)),
        attention_norm(loader.layer_norm(prefix + "attention.output.LayerNorm", sizes.width, sizes.epsilon)),
        feed_forward_norm(loader.layer_norm(prefix + "output.LayerNorm", sizes.width, sizes.epsilon)) {}

  [[nodiscard]] Array attend(const Array& x, int64_t dim, const PackedTexts& texts) const {
    constexpr int64_t kExpectedKeys = 128;
    const Array pages = reshape(arange(x.shape(0) / graph::Attention::kPageTokens), {1, -1});
    return output(
        merge_heads(array::attention(split_heads(query(x), dim), split_heads(key(x), dim), split_heads(value(x), dim),
                                     texts.last_rows, pages, {.expected_keys = kExpectedKeys}, texts.first_rows)));
  }
};

class Bert final : public Encoder {
 public:
  explicit Bert(Loader& loader)
      : sizes_(loader.settings),
        activation_(activation_named(loader.settings.text("hidden_act", "gelu"))),
        words_(loader.matrix("embeddings.word_embeddings.weight", sizes_.vocabulary, sizes_.width)),
        positions_(loader.matrix("embeddings.position_embeddings.weight", sizes_.positions, sizes_.width)),
        first_segment_(loader.matrix("embeddings.token_type_embeddings.weight",
                                     loader.settings.size("type_vocab_size", 2), sizes_.width, {0})),
        norm_(loader.layer_norm("embeddings.LayerNorm", sizes_.width, sizes_.epsilon)) {
    for (int64_t layer = 0; layer < sizes_.layers; ++layer)
      blocks_.emplace_back(loader, sizes_, fmt::format("encoder.layer.{}.", layer));
  }

  [[nodiscard]] int64_t vocabulary() const override { return sizes_.vocabulary; }
  [[nodiscard]] int64_t max_tokens() const override { return sizes_.positions - sizes_.first_position; }

  [[nodiscard]] Array states(const PackedTexts& texts) const override {
    const Array positions = arange(texts.tokens.size()) - texts.first_rows + sizes_.first_position;
    Array x = norm_(take(words_, texts.tokens) + take(positions_, positions) + dequantize(first_segment_));
    for (const Block& block : blocks_) {
      x = block.attention_norm(x + block.attend(x, sizes_.width / sizes_.heads, texts));
      x = block.feed_forward_norm(x + block.down(activation_(block.up(x))));
    }
    return x;
  }

 private:
  Sizes sizes_;
  ActivationFunction activation_;
  Weights words_, positions_, first_segment_;
  LayerNorm norm_;
  std::vector<Block> blocks_;
};

}  // namespace

std::shared_ptr<Encoder> load_encoder(const formats::Checkpoint& checkpoint, const LoadChoices& choices) {
  Loader loader(checkpoint, choices);
  auto model = std::make_shared<Bert>(loader);
  loader.finish();
  return model;
}

}  // namespace weft::models
