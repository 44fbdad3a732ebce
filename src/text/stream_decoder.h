#pragma once

#include "text/tokenizer.h"

namespace weft::text {

/// Turns ids into text one at a time. Every piece is valid UTF-8, and the pieces join to decode() of all the ids.
class StreamDecoder {
 public:
  /// If the ids continue some text, the first one keeps its leading space.
  explicit StreamDecoder(Tokenizer tokenizer, bool continues_text = false)
      : tokenizer_(std::move(tokenizer)), started_(continues_text) {}

  /// The characters that this token completes.
  [[nodiscard]] std::string push(int32_t id);

  /// U+FFFD if the ids ended inside a character.
  [[nodiscard]] std::string finish();

 private:
  Tokenizer tokenizer_;
  bool started_;
  std::string unfinished_;
};

/// The text of the ids, less special and unknown ones.
[[nodiscard]] std::string decode(const Tokenizer& tokenizer, std::span<const int32_t> ids);

}  // namespace weft::text
