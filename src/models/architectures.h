#pragma once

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

/// Whether a layer of Gemma 4 has a window.
[[nodiscard]] bool gemma4_slides(const nn::Settings& settings, int64_t layer);
[[nodiscard]] std::shared_ptr<LanguageModel> load_rwkv4(nn::Loader& loader);
[[nodiscard]] std::shared_ptr<LanguageModel> load_rwkv5(nn::Loader& loader);
[[nodiscard]] std::shared_ptr<LanguageModel> load_rwkv6(nn::Loader& loader);
[[nodiscard]] std::shared_ptr<LanguageModel> load_rwkv7(nn::Loader& loader);

}  // namespace weft::models
