// Gemma 2, and the text model of Gemma 3.
#include <cmath>

#include "base/fail.h"
#include "models/architectures.h"
#include "models/decoder.h"

namespace weft::models {
namespace {

/// Most layers are local: they see a window, and in Gemma 3 have a RoPE of their own.
DecoderDesign gemma_design(const nn::Settings& settings) {
  if (settings.flag("use_bidirectional_attention", false)) fail("Gemma with bidirectional attention is not supported");
  const auto design_of = [=](int64_t layer) {
    const int64_t window = window_of(settings, layer, (layer + 1) % settings.size("sliding_window_pattern") != 0);
    return AttentionDesign{.window = window, .rope_base = window > 0 ? settings.number("rope_local_base_freq", 0) : 0};
  };
  return {.attention = design_of,
          .activation = settings.text("hidden_activation", "gelu_pytorch_tanh"),
          .tied_by_default = true,
          .output_norms = true,
          .norm_offset = settings.flag("norms_include_one", false) ? 0.0F : 1.0F,
          .embedding_scale = std::sqrt(settings.size("hidden_size")),
          .score_scale = static_cast<float>(1 / std::sqrt(settings.number("query_pre_attn_scalar"))),
          .logit_softcap = static_cast<float>(settings.number("final_logit_softcapping", 0)),
          .names = {.feed_forward_norm = "pre_feedforward_layernorm"}};
}

}  // namespace

std::shared_ptr<LanguageModel> load_gemma2(nn::Loader& loader) {
  DecoderDesign design = gemma_design(loader.settings);
  design.score_softcap = static_cast<float>(loader.settings.number("attn_logit_softcapping", 0));
  return load_decoder(loader, design);
}

std::shared_ptr<LanguageModel> load_gemma3(nn::Loader& loader) {
  DecoderDesign design = gemma_design(loader.settings);
  design.head_norms = true;
  return load_decoder(loader, design);
}

}  // namespace weft::models
