// Llama, and the families that differ from it by a setting or two.
#include "models/architectures.h"
#include "models/decoder.h"

namespace weft::models {
namespace {

/// Only the later layers may have a window.
DecoderDesign qwen_design(const nn::Settings& settings) {
  DecoderDesign design = llama_design(settings);
  design.attention = [=](int64_t layer) {
    return AttentionDesign{.window = window_of(settings, layer, layer >= settings.count("max_window_layers", 28))};
  };
  return design;
}

}  // namespace

std::shared_ptr<LanguageModel> load_llama(nn::Loader& loader) {
  return load_decoder(loader, llama_design(loader.settings));
}

std::shared_ptr<LanguageModel> load_qwen2(nn::Loader& loader) {
  return load_decoder(loader, qwen_design(loader.settings));
}

std::shared_ptr<LanguageModel> load_qwen3(nn::Loader& loader) {
  DecoderDesign design = qwen_design(loader.settings);
  design.head_norms = true;
  return load_decoder(loader, design);
}

/// Some layers have no position embedding, and only those may have a window.
std::shared_ptr<LanguageModel> load_smollm3(nn::Loader& loader) {
  const nn::Settings& settings = loader.settings;
  DecoderDesign design = llama_design(settings);
  design.tied_by_default = true;
  design.attention = [&](int64_t layer) {
    // Despite its name, the list has a 1 for each layer that does have RoPE.
    const bool rotates = settings.has("no_rope_layers")
                             ? settings.numbers("no_rope_layers", settings.size("num_hidden_layers"))[layer] != 0
                             : (layer + 1) % settings.size("no_rope_layer_interval", 4) != 0;
    return AttentionDesign{.window = window_of(settings, layer, !rotates), .rotates = rotates};
  };
  return load_decoder(loader, design);
}

}  // namespace weft::models
