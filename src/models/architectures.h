#pragma once

#include <map>

#include "models/language_model.h"
#include "nn/kv_cache.h"
#include "nn/loader.h"

namespace weft::models {

/// Also Mistral, and Phi-3, whose joined projections and RoPE show in its files.
[[nodiscard]] std::shared_ptr<LanguageModel> load_llama(nn::Loader& loader);
[[nodiscard]] std::shared_ptr<LanguageModel> load_qwen2(nn::Loader& loader);
/// Dense, or with experts.
[[nodiscard]] std::shared_ptr<LanguageModel> load_qwen3(nn::Loader& loader);
[[nodiscard]] std::shared_ptr<LanguageModel> load_qwen3_5(nn::Loader& loader);
[[nodiscard]] std::shared_ptr<LanguageModel> load_lfm2(nn::Loader& loader);
[[nodiscard]] std::shared_ptr<LanguageModel> load_smollm3(nn::Loader& loader);
[[nodiscard]] std::shared_ptr<LanguageModel> load_gemma2(nn::Loader& loader);
[[nodiscard]] std::shared_ptr<LanguageModel> load_gemma3(nn::Loader& loader);
[[nodiscard]] std::shared_ptr<LanguageModel> load_gemma4(nn::Loader& loader);
[[nodiscard]] std::shared_ptr<LanguageModel> load_gpt2(nn::Loader& loader);
[[nodiscard]] std::shared_ptr<LanguageModel> load_rwkv4(nn::Loader& loader);
[[nodiscard]] std::shared_ptr<LanguageModel> load_rwkv5(nn::Loader& loader);
[[nodiscard]] std::shared_ptr<LanguageModel> load_rwkv6(nn::Loader& loader);
[[nodiscard]] std::shared_ptr<LanguageModel> load_rwkv7(nn::Loader& loader);

/// The loader of each "model_type".
[[nodiscard]] inline const auto& architectures() {
  static const std::map<std::string_view, decltype(&load_llama)> kLoaders{
      {"gemma2", load_gemma2},
      {"gemma3_text", load_gemma3},
      {"gemma4_text", load_gemma4},
      {"gpt2", load_gpt2},
      {"lfm2", load_lfm2},
      {"llama", load_llama},
      {"mistral", load_llama},
      {"phi3", load_llama},
      {"qwen2", load_qwen2},
      {"qwen3", load_qwen3},
      {"qwen3_5_moe_text", load_qwen3_5},
      {"qwen3_5_text", load_qwen3_5},
      {"qwen3_moe", load_qwen3},
      {"rwkv", load_rwkv4},
      {"rwkv5", load_rwkv5},
      {"rwkv6", load_rwkv6},
      {"rwkv7", load_rwkv7},
      {"smollm3", load_smollm3},
  };
  return kLoaders;
}

/// Whether a layer of Gemma 4 has a window.
[[nodiscard]] bool gemma4_slides(const nn::Settings& settings, int64_t layer);

}  // namespace weft::models
