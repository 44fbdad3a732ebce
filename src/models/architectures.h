#pragma once

#include "models/language_model.h"
#include "nn/kv_cache.h"
#include "nn/loader.h"

namespace weft::models {

/// Also Mistral, and Phi-3, whose joined projections and RoPE show in its files.
[[nodiscard]] std::shared_ptr<LanguageModel> load_llama(nn::Loader& loader);
[[nodiscard]] std::shared_ptr<LanguageModel> load_qwen2(nn::Loader& loader);
[[nodiscard]] std::shared_ptr<LanguageModel> load_qwen3(nn::Loader& loader);
[[nodiscard]] std::shared_ptr<LanguageModel> load_smollm3(nn::Loader& loader);
[[nodiscard]] std::shared_ptr<LanguageModel> load_gemma2(nn::Loader& loader);
[[nodiscard]] std::shared_ptr<LanguageModel> load_gemma3(nn::Loader& loader);
[[nodiscard]] std::shared_ptr<LanguageModel> load_gpt2(nn::Loader& loader);

}  // namespace weft::models
