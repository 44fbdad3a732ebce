// BART, mBART, Marian, and M2M100, which NLLB is too. They differ in their positions and in where their norms are.
#include <cmath>

#include "base/fail.h"
#include "models/encoder_decoder.h"

namespace weft::models {
namespace {

using namespace nn;

constexpr double kEpsilon = 1e-5;
constexpr int64_t kMostPositions = 1 << 14;

/// The sines, then the cosines. The slowest turns by 10,000^-((half - 1) / `steps`) for each position.
std::vector<float> sinusoids(int64_t first, int64_t count, int64_t width, int64_t steps) {
  const int64_t half = width / 2;
  std::vector<float> table(count * width);
  for (int64_t i = 0; i < half; ++i) {
    const double rate = std::pow(10000.0, -static_cast<double>(i) / static_cast<double>(steps));
    for (int64_t row = 0; row < count; ++row) {
      table[row * width + i] = static_cast<float>(std::sin(rate * static_cast<double>(first + row)));
      table[row * width + half + i] = static_cast<float>(std::cos(rate * static_cast<double>(first + row)));
    }
  }
  return table;
}

struct Reader {
  Loader& loader;
  const formats::Checkpoint& checkpoint;
  const Settings& settings = loader.settings;
  std::string type = settings.text("model_type");
  int64_t width = settings.size("d_model"), positions = settings.size("max_position_embeddings", 1024);
  bool norm_first = type == "mbart" || type == "m2m_100";

  [[nodiscard]] LayerNorm norm(const std::string& name) const { return loader.layer_norm(name, width, kEpsilon); }

  [[nodiscard]] Array position_table(const std::string& side) const {
    // Where the table is computed, no tensor bounds its size.
    if (positions > kMostPositions || positions * width > kMostPositions * 4096)
      fail("the model cannot have {} positions of width {}", positions, width);
    const std::string name = side + ".embed_positions.weight";
    // fairseq counts positions from after its padding token.
    const int64_t skipped = type == "marian" ? 0 : type == "m2m_100" ? settings.count("pad_token_id", 1) + 1 : 2;
    if (type == "m2m_100") return Array(sinusoids(skipped, positions, width, width / 2 - 1), {positions, width});
    if (type == "marian" && !loader.has(name))
      return Array(sinusoids(0, positions, width, width / 2), {positions, width});
    std::vector<float> table = read_table(checkpoint, name, skipped + positions, width);
    table.erase(table.begin(), table.begin() + skipped * width);
    return Array(table, {positions, width});
  }

  [[nodiscard]] EncoderDecoder::Attention attention(const std::string& name) const {
    const auto linear = [&](const char* part) { return loader.linear(name + part, width, width); };
    return {linear(".q_proj"), linear(".k_proj"), linear(".v_proj"), linear(".out_proj"), norm(name + "_layer_norm")};
  }

  [[nodiscard]] EncoderDecoder::Stack stack(const std::string& side, const Weights& embedding,
                                            int64_t vocabulary) const {
    const auto size = [&](const char* what) { return settings.size((side + what).c_str()); };
    const int64_t heads = size("_attention_heads"), hidden = size("_ffn_dim");
    if (width % heads != 0) fail("a width of {} does not divide into {} heads", width, heads);
    EncoderDecoder::Stack stack{embedding, vocabulary, heads, width / heads, position_table(side)};
    if (type == "bart" || type == "mbart") stack.embedding_norm = norm(side + ".layernorm_embedding");
    if (norm_first) stack.last_norm = norm(side + ".layer_norm");
    for (int64_t layer = 0; layer < size("_layers"); ++layer) {
      const std::string prefix = fmt::format("{}.layers.{}.", side, layer);
      stack.blocks.push_back(
          {.own = attention(prefix + "self_attn"),
           .cross = side == "decoder" ? std::optional(attention(prefix + "encoder_attn")) : std::nullopt,
           .up = loader.linear(prefix + "fc1", hidden, width),
           .down = loader.linear(prefix + "fc2", width, hidden),
           .feed_forward_norm = norm(prefix + "final_layer_norm")});
    }
    return stack;
  }
};

}  // namespace

EncoderDecoder load_bart(Loader& loader, const formats::Checkpoint& checkpoint) {
  const Reader reader{loader, checkpoint};
  const Settings& settings = loader.settings;
  const int64_t source = settings.size("vocab_size");
  const int64_t target =
      settings.flag("share_encoder_decoder_embeddings", true) ? source : settings.size("decoder_vocab_size", source);
  const auto [source_embedding, target_embedding, head_weights] = load_embeddings(loader, checkpoint, source, target);
  Linear head{head_weights};
  if (loader.has("final_logits_bias")) {
    std::vector<float> bias = read_table(checkpoint, "final_logits_bias", 1, target);
    bias.resize(head_weights.rows());
    head.bias = Array(bias);
  }
  const bool m2m = reader.type == "m2m_100";
  return {.encoder = reader.stack("encoder", source_embedding, source),
          .decoder = reader.stack("decoder", target_embedding, target),
          .head = head,
          .activation = activation_named(settings.text("activation_function", m2m ? "relu" : "gelu")),
          .norm_first = reader.norm_first,
          .max_source = reader.positions,
          .max_target = reader.positions,
          .embedding_scale = settings.flag("scale_embedding", m2m) ? std::sqrt(reader.width) : 1};
}

}  // namespace weft::models
