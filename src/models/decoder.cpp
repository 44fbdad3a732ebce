#include "models/decoder.h"

#include "base/fail.h"
#include "models/decoder_parts.h"

namespace weft::models {
namespace {

using namespace nn;

Array through(const Layer& layer, const Array& x) { return layer ? layer(x) : x; }

class Decoder final : public LanguageModel {
 public:
  explicit Decoder(Parts parts)
      : context_(rope_context(parts.loader)),
        embedding_scale_(parts.design.embedding_scale),
        logit_softcap_(parts.design.logit_softcap),
        embedding_(parts.loader.matrix("embed_tokens.weight", parts.loader.settings.size("vocab_size"), parts.width)),
        layer_inputs_(parts.design.layer_inputs),
        norm_(parts.norm(parts.design.names.last_norm, parts.width)),
        head_(parts.loader.output_head(embedding_, parts.design.tied_by_default)) {
    const auto kept = [&] { return parts.cache_shape.attention.size() + parts.cache_shape.states.size(); };
    for (int64_t layer = 0; layer < parts.loader.settings.size("num_hidden_layers"); ++layer) {
      const size_t before = kept();
      if (parts.design.block) {
        blocks_.push_back(parts.design.block(parts, layer));
      } else {
        Mixer attention = parts.attention(layer);
        blocks_.push_back(parts.block(layer, std::move(attention), parts.feed_forward(layer)));
      }
      if (kept() > before) last_to_keep_ = layer;
    }
    cache_shape_ = parts.cache_shape;
  }

  [[nodiscard]] int64_t vocabulary() const override { return embedding_.rows(); }
  [[nodiscard]] int64_t max_context() const override { return context_; }
  [[nodiscard]] CacheShape cache_shape() const override { return cache_shape_; }

  [[nodiscard]] Array logits(const Batch& batch, const KvCache& cache) const override {
    Step step{batch, cache, batch.positions};
    Array x = take(embedding_, batch.tokens);
    if (embedding_scale_ != 1) x = x * embedding_scale_;
    if (layer_inputs_) step.layer_inputs = layer_inputs_(batch.tokens, x);
    for (size_t layer = 0; layer < blocks_.size(); ++layer) {
      const Block& block = blocks_[layer];
      Array mixed = block.mixer.mix(block.norm(x), step);
      if (layer == last_to_keep_) {
        for (Array* rows : {&x, &mixed, &step.positions}) *rows = batch.outputs_of(*rows);
        if (step.layer_inputs) step.layer_inputs = batch.outputs_of(*step.layer_inputs);
      }
      x = x + through(block.mixed_norm, block.mixer.output(mixed));
      x = x + through(block.fed_norm, block.feed_forward(x));
      if (block.finish) x = block.finish(x, step);
      batch.end_layer(x);
    }
    const Array logits = head_(norm_(x));
    return logit_softcap_ == 0 ? logits : logit_softcap_ * tanh(logits / logit_softcap_);
  }

 private:
  int64_t context_;
  double embedding_scale_, logit_softcap_;
  Weights embedding_;
  decltype(DecoderDesign::layer_inputs) layer_inputs_;
  RmsNorm norm_;
  Linear head_;
  std::vector<Block> blocks_;
  size_t last_to_keep_ = 0;  // Past this layer's mixer nothing is cached, so only rows whose logits are wanted go on.
  CacheShape cache_shape_;
};

}  // namespace

DecoderDesign llama_design(const Settings& settings) {
  return {.attention = [=](int64_t) { return AttentionDesign{.window = settings.count("sliding_window", 0)}; },
          .activation = settings.text("hidden_act", "silu")};
}

int64_t window_of(const Settings& settings, int64_t layer, bool slides_by_default) {
  const std::optional<std::string> kind = settings.text_at("layer_types", layer);
  if (kind && kind != "sliding_attention" && kind != "full_attention")
    fail("the layer type '{}' is not supported", *kind);
  return (kind ? kind == "sliding_attention" : slides_by_default) ? settings.count("sliding_window", 0) : 0;
}

std::shared_ptr<LanguageModel> load_decoder(Loader& loader, const DecoderDesign& design) {
  return std::make_shared<Decoder>(Parts(loader, design));
}

}  // namespace weft::models
