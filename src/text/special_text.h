// Keeps the spelling of a special token as plain text when it comes from a user, though a chat template puts it among
// real special tokens.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "text/tokenizer.h"

namespace weft::text {

/// Escapes each special token in every string and key of the value.
[[nodiscard]] nlohmann::ordered_json escape_special(const Tokenizer& tokenizer, const nlohmann::ordered_json& value);

/// The ids of a text that may have escaped strings in it. What was escaped is encoded as plain text.
[[nodiscard]] std::vector<int32_t> encode_escaped(const Tokenizer& tokenizer, std::string_view text);

}  // namespace weft::text
