// A folder's tokenizer in GGUF's form.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "text/codec.h"

namespace weft::text {

/// The "tokenizer." keys for a model with `rows` embeddings. Throws Error if they would tokenize text differently.
[[nodiscard]] nlohmann::json gguf_tokenizer_keys(const formats::Checkpoint& model, int64_t rows);

}  // namespace weft::text
