// The vocabulary of RWKV's World models: strings of bytes, of which a text takes the longest that fits each time.
#pragma once

#include <unordered_map>

#include "text/tokenizer.h"

namespace weft::text {

class WorldVocabulary final : public Tokenizer::Engine {
 public:
  /// Chat templates spell token 0, which ends a text, like this.
  static constexpr std::string_view kEndOfText = "<|rwkv_tokenizer_end_of_text|>";

  /// Each token's bytes, by id. They are empty for token 0, and for ids that only pad.
  explicit WorldVocabulary(std::vector<std::string> tokens);

  /// Throws Error for a byte that starts no token.
  [[nodiscard]] std::vector<int32_t> encode(std::string_view text, EncodeOptions options) const override;
  [[nodiscard]] std::string bytes(int32_t id, bool opens_text) const override;
  [[nodiscard]] std::string spelling(int32_t id) const override;
  [[nodiscard]] std::optional<int32_t> find(std::string_view spelling) const override;

 private:
  struct Prefix {
    int32_t node;
    int32_t token = -1;
  };
  /// The length and id of the longest token that starts the text. The length is 0 if there is none.
  [[nodiscard]] std::pair<size_t, int32_t> longest(std::string_view text) const;

  std::vector<std::string> tokens_;
  std::unordered_map<int64_t, Prefix> trie_;  // By a shorter prefix's node times 256, plus the next byte.
};

}  // namespace weft::text
