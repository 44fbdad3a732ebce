// All that a model's files say about its text: the tokenizer, its special tokens and the chat template.
#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>

#include "text/tokenizer.h"

namespace weft::formats {
struct Checkpoint;
}

namespace weft::text {

struct Codec {
  Tokenizer tokenizer;
  std::optional<int32_t> bos;                       ///< Set only if the model wants it before every prompt.
  std::vector<int32_t> stop_tokens;                 ///< Every id that ends a reply, in order.
  std::string chat_template;                        ///< Empty if the model has none.
  std::map<std::string, std::string> named_tokens;  ///< For the template: "bos_token", "eos_token" and so on.
  /// Set where a chat is plain text, in which this ends a turn and a space comes before each message.
  std::string turn_end;

  /// The ids of a prompt. `bos` is added unless the text starts with it.
  [[nodiscard]] std::vector<int32_t> encode_prompt(std::string_view text, EncodeOptions options = {}) const;

  /// The prompt for the assistant's next turn, from an array of objects with "role" and "content". Throws Error.
  [[nodiscard]] std::string render_chat(const nlohmann::ordered_json& messages) const;

  /// The ids of that prompt. `variables` is null, or has more for the template, such as "tools". Where a message or a
  /// variable spells a special token, that stays plain text.
  [[nodiscard]] std::vector<int32_t> encode_chat(const nlohmann::ordered_json& messages,
                                                 const nlohmann::ordered_json& variables) const;
};

/// Throws Error if the model has no tokenizer that weft can read.
[[nodiscard]] Codec load_codec(const formats::Checkpoint& checkpoint);

}  // namespace weft::text
