// LFM2: most layers have a gated convolution over a few tokens in place of attention.
#include "models/architectures.h"
#include "models/decoder_parts.h"

namespace weft::models {
namespace {

Mixer gated_convolution(Parts& parts, const std::string& prefix) {
  nn::Loader& loader = parts.loader;
  const int64_t width = parts.width;
  std::optional<Array> bias;
  if (loader.has(prefix + "conv.bias")) bias = loader.vector(prefix + "conv.bias", width);
  const auto mix = [width, bias, input = loader.linear(prefix + "in_proj", 3 * width, width),
                    convolution = parts.convolution(prefix + "conv", width, loader.settings.size("conv_L_cache"))](
                       const Array& x, Step& step) {
    const Array thirds = input(x);
    const auto third = [&](int64_t i) { return slice(thirds, 1, i * width, (i + 1) * width); };
    const Array mixed = convolution(third(0) * third(2), step);
    return third(1) * (bias ? mixed + *bias : mixed);
  };
  return {mix, loader.linear(prefix + "out_proj", width, width)};
}

Block lfm2_block(Parts& parts, int64_t layer) {
  const std::string prefix = Parts::prefix(layer) + "conv.";
  Mixer mixer = parts.loader.has(prefix + "conv.weight") ? gated_convolution(parts, prefix) : parts.attention(layer);
  return parts.block(layer, std::move(mixer), parts.feed_forward(layer));
}

}  // namespace

std::shared_ptr<LanguageModel> load_lfm2(nn::Loader& loader) {
  return load_decoder(loader, {.attention = [](int64_t) { return AttentionDesign{}; },
                               .activation = "silu",
                               .tied_by_default = true,
                               .head_norms = true,
                               .names = {.norm = "operator_norm",
                                         .feed_forward_norm = "ffn_norm",
                                         .last_norm = "embedding_norm",
                                         .query_norm = "q_layernorm",
                                         .key_norm = "k_layernorm",
                                         .output = "out_proj",
                                         .feed_forward = "feed_forward.",
                                         .gate = "w1",
                                         .up = "w3",
                                         .down = "w2"},
                               .block = lfm2_block});
}

}  // namespace weft::models
