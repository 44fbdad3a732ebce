#include <fmt/ranges.h>

#include <map>
#include <ranges>

#include "base/fail.h"
#include "formats/checkpoint.h"
#include "formats/sentence_settings.h"
#include "formats/translation_files.h"
#include "models/architectures.h"

namespace weft::models {
namespace {

auto loader_for(std::string_view model_type) {
  static const std::map<std::string_view, decltype(&load_llama)> kArchitectures{
      {"gemma2", load_gemma2},   {"gemma3_text", load_gemma3},   {"gpt2", load_gpt2},
      {"llama", load_llama},     {"mistral", load_llama},        {"phi3", load_llama},
      {"qwen2", load_qwen2},     {"qwen3", load_qwen3},          {"rwkv", load_rwkv4},
      {"rwkv5", load_rwkv5},     {"rwkv6", load_rwkv6},          {"rwkv7", load_rwkv7},
      {"smollm3", load_smollm3}, {"gemma4_text", load_gemma4},   {"lfm2", load_lfm2},
      {"qwen3_moe", load_qwen3}, {"qwen3_5_text", load_qwen3_5}, {"qwen3_5_moe_text", load_qwen3_5}};
  if (formats::is_encoder(model_type)) fail("a {} model embeds texts, and cannot generate or score them", model_type);
  if (formats::is_encoder_decoder(model_type))
    fail("a {} model has an encoder and a decoder, which this command does not take", model_type);
  const auto found = kArchitectures.find(model_type);
  if (found == kArchitectures.end()) {
    fail("the architecture '{}' is not supported; weft runs {}, translates with {}, and embeds with {}", model_type,
         fmt::join(std::views::keys(kArchitectures), ", "), fmt::join(formats::kEncoderDecoders, ", "),
         fmt::join(formats::kEncoders, ", "));
  }
  return found->second;
}

}  // namespace

void check_architecture(std::string_view model_type) {
  if (!formats::is_encoder(model_type) && !formats::is_encoder_decoder(model_type)) loader_for(model_type);
}

std::shared_ptr<LanguageModel> load_language_model(const formats::Checkpoint& checkpoint,
                                                   const nn::LoadChoices& choices) {
  const auto load = loader_for(nn::Settings(checkpoint.config).text("model_type"));
  nn::Loader loader(checkpoint, choices);
  std::shared_ptr<LanguageModel> model = load(loader);
  loader.finish();
  return model;
}

}  // namespace weft::models
