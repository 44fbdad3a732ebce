// Text to ids and back.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::text {

struct EncodeOptions {
  bool post_process = false;  ///< Add the tokens that tokenizer.json puts around a text.
  bool match_special = true;  ///< If false, the spelling of a special token is plain text.
};

/// A cheap handle, which several threads may use at once.
class Tokenizer {
 public:
  /// One kind of tokenizer. Its functions are those below.
  class Engine {
   public:
    virtual ~Engine() = default;
    [[nodiscard]] virtual std::vector<int32_t> encode(std::string_view text, EncodeOptions options) const = 0;
    [[nodiscard]] virtual std::string bytes(int32_t id, bool opens_text) const = 0;
    [[nodiscard]] virtual std::string spelling(int32_t id) const = 0;
    [[nodiscard]] virtual std::optional<int32_t> find(std::string_view spelling) const = 0;
  };

  explicit Tokenizer(std::shared_ptr<const Engine> engine) : engine_(std::move(engine)) {}

  /// Reads the text of a tokenizer.json of any version, for the `tokenizers` crate. Throws Error.
  [[nodiscard]] static Tokenizer from_json(std::string_view json);

  /// Bytes that are not UTF-8 are read as U+FFFD.
  [[nodiscard]] std::vector<int32_t> encode(std::string_view text, EncodeOptions options = {}) const {
    return engine_->encode(text, options);
  }

  /// The bytes that a token adds to a text, which may be part of a character. Empty for a special or unknown id.
  /// SentencePiece drops the leading space of the token that `opens_text`.
  [[nodiscard]] std::string bytes(int32_t id, bool opens_text = false) const { return engine_->bytes(id, opens_text); }

  /// The token as the vocabulary spells it. Empty for an unknown id.
  [[nodiscard]] std::string spelling(int32_t id) const { return engine_->spelling(id); }

  [[nodiscard]] std::optional<int32_t> find(std::string_view spelling) const { return engine_->find(spelling); }

 private:
  std::shared_ptr<const Engine> engine_;
};

}  // namespace weft::text
