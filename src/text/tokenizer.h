// Text to ids and back, through the `tokenizers` crate.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct WeftTokenizer;

namespace weft::text {

struct EncodeOptions {
  bool post_process = false;  ///< Add the tokens that tokenizer.json puts around a text.
  bool match_special = true;  ///< If false, the spelling of a special token is plain text.
};

/// A cheap handle, which several threads may use at once.
class Tokenizer {
 public:
  /// Reads the text of a tokenizer.json of any version. Throws Error.
  [[nodiscard]] static Tokenizer from_json(std::string_view json);

  using TextById = std::map<int32_t, std::string>;

  /// Quicker, for text known to be of version 2.0. The ids in `verbatim` decode to the text given there.
  [[nodiscard]] static Tokenizer from_current_json(std::string_view json, TextById verbatim = {});

  /// Bytes that are not UTF-8 are read as U+FFFD.
  [[nodiscard]] std::vector<int32_t> encode(std::string_view text, EncodeOptions options = {}) const;

  /// The bytes that a token adds to a text, which may be part of a character. Empty for a special or unknown id.
  /// SentencePiece drops the leading space of the token that `opens_text`.
  [[nodiscard]] std::string bytes(int32_t id, bool opens_text = false) const;

  /// The token as the vocabulary spells it. Empty for an unknown id.
  [[nodiscard]] std::string spelling(int32_t id) const;

  [[nodiscard]] std::optional<int32_t> find(std::string_view spelling) const;

 private:
  Tokenizer(WeftTokenizer* handle, TextById verbatim);
  std::string decode(std::span<const uint32_t> ids) const;

  std::shared_ptr<WeftTokenizer> handle_;
  std::shared_ptr<const TextById> verbatim_;
};

}  // namespace weft::text
