// How each family of BPE tokenizers splits text, for files that only name the family.
#pragma once

#include "text/bpe.h"

namespace weft::text {

/// The rules of byte-level BPE, for a pre-tokenizer under its name in GGUF. Throws Error for an unknown one.
[[nodiscard]] BpeRules byte_level_rules(std::string_view pre_tokenizer);

/// GGUF's name for the way that a tokenizer.json of byte-level BPE splits text. Throws Error if it has none.
[[nodiscard]] std::string_view pre_tokenizer_name(const nlohmann::json& definition);

[[nodiscard]] BpeRules sentencepiece_rules(bool space_prefix, std::optional<int32_t> unknown);

}  // namespace weft::text
