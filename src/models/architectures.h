#pragma once

#include "models/language_model.h"
#include "nn/kv_cache.h"
#include "nn/loader.h"

namespace weft::models {

[[nodiscard]] std::shared_ptr<LanguageModel> load_llama(nn::Loader& loader);
[[nodiscard]] std::shared_ptr<LanguageModel> load_gpt2(nn::Loader& loader);

}  // namespace weft::models
