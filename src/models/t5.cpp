// T5, and its gated form, which Flan-T5 and MADLAD are.
#include <cmath>

#include "base/fail.h"
#include "models/encoder_decoder.h"

namespace weft::models {
namespace {

using namespace nn;

/// Near distances have a bucket each, and further ones share buckets that widen up to `reach`.
int64_t bucket_of(int64_t distance, int64_t buckets, int64_t reach) {
  const int64_t exact = buckets / 2;
  if (distance < exact) return distance;
  // In f32, as the models were trained: some distances fall just on an edge.
  const float along = std::log(static_cast<float>(distance) / static_cast<float>(exact)) /
                      static_cast<float>(std::log(static_cast<double>(reach) / static_cast<double>(exact)));
  return std::min(exact + static_cast<int64_t>(along * static_cast<float>(buckets - exact)), buckets - 1);
}

struct Reader {
  Loader& loader;
  const formats::Checkpoint& checkpoint;
  const Settings& settings = loader.settings;
  int64_t width = settings.size("d_model"), hidden = settings.size("d_ff"), vocabulary = settings.size("vocab_size");
  int64_t heads = settings.size("num_heads"), head_dim = settings.size("d_kv", 64);
  std::string feed_forward = settings.text("feed_forward_proj", "relu");
  bool gated = feed_forward.starts_with("gated-");

  [[nodiscard]] RmsNorm norm(const std::string& name) const {
    return {loader.vector(name + ".weight", width), settings.number("layer_norm_epsilon", 1e-6)};
  }

  /// Every layer uses the first one's. The encoder has half of its buckets for later keys.
  [[nodiscard]] Array biases(const std::string& side) const {
    const int64_t buckets = settings.size("relative_attention_num_buckets", 32);
    const int64_t reach = settings.size("relative_attention_max_distance", 128);
    if (buckets < 4 || reach <= buckets / 2 || reach * heads > 1 << 22)
      fail("{} buckets do not suit distances up to {}", buckets, reach);
    const std::vector<float> table =
        read_table(checkpoint, side + ".block.0.layer.0.SelfAttention.relative_attention_bias.weight", buckets, heads);
    const int64_t each_way = side == "encoder" ? buckets / 2 : buckets;
    std::vector<float> biases;
    for (int64_t head = 0; head < heads; ++head) {
      for (int64_t distance = -reach; distance <= reach; ++distance) {
        const int64_t first = distance > 0 ? buckets - each_way : 0;
        biases.push_back(table[(first + bucket_of(std::abs(distance), each_way, reach)) * heads + head]);
      }
    }
    return Array(biases, {heads, 2 * reach + 1});
  }

  [[nodiscard]] EncoderDecoder::Attention attention(const std::string& prefix, const char* name) const {
    const auto linear = [&](const char* part) { return loader.linear(prefix + name + part, heads * head_dim, width); };
    return {linear(".q"), linear(".k"), linear(".v"), loader.linear(prefix + name + ".o", width, heads * head_dim),
            norm(prefix + "layer_norm")};
  }

  [[nodiscard]] EncoderDecoder::Stack stack(const std::string& side, const Weights& embedding, int64_t layers) const {
    EncoderDecoder::Stack stack{embedding, vocabulary, heads, head_dim, std::nullopt, biases(side)};
    stack.last_norm = norm(side + ".final_layer_norm");
    const bool decodes = side == "decoder";
    for (int64_t layer = 0; layer < layers; ++layer) {
      const auto prefix = [&](int sublayer) { return fmt::format("{}.block.{}.layer.{}.", side, layer, sublayer); };
      const std::string last = prefix(decodes ? 2 : 1), dense = last + "DenseReluDense.";
      stack.blocks.push_back(
          {.own = attention(prefix(0), "SelfAttention"),
           .cross = decodes ? std::optional(attention(prefix(1), "EncDecAttention")) : std::nullopt,
           .up = loader.linear(dense + (gated ? "wi_1" : "wi"), hidden, width),
           .down = loader.linear(dense + "wo", width, hidden),
           .gate = gated ? std::optional(loader.linear(dense + "wi_0", hidden, width)) : std::nullopt,
           .feed_forward_norm = norm(last + "layer_norm")});
    }
    return stack;
  }
};

}  // namespace

EncoderDecoder load_t5(Loader& loader, const formats::Checkpoint& checkpoint) {
  const Reader reader{loader, checkpoint};
  const Settings& settings = loader.settings;
  const auto [source_embedding, target_embedding, head] =
      load_embeddings(loader, checkpoint, reader.vocabulary, reader.vocabulary);
  const int64_t layers = settings.size("num_layers");
  const std::string activation = reader.feed_forward.substr(reader.feed_forward.find('-') + 1);
  // transformers 5 saves every T5 as tied, and keeps the original answer under the first name.
  const bool scaled = settings.flag("scale_decoder_outputs", true) && settings.flag("tie_word_embeddings", true);
  // Its positions have no end, so the user may ask for more than it was trained on.
  const int64_t trained = settings.size("n_positions", 512), context = std::max(loader.choices.context, trained);
  if (trained > 1 << 14) fail("the model cannot have {} positions", trained);
  return {.encoder = reader.stack("encoder", source_embedding, layers),
          .decoder = reader.stack("decoder", target_embedding, settings.size("num_decoder_layers", layers)),
          .head = {head},
          .activation = activation_named(reader.feed_forward == "gated-gelu" ? "gelu_new" : activation),
          .norm_first = true,
          .max_source = context,
          .max_target = 2 * context,
          .output_scale = scaled ? 1 / std::sqrt(reader.width) : 1,
          .score_scale = 1,
          .hidden_range = 64};
}

}  // namespace weft::models
