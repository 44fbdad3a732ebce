// The tokens of an encoder-decoder model, from SentencePiece files or else from tokenizer.json.
#pragma once

#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <span>
#include <unordered_map>

#include "text/tokenizer.h"
#include "text/translation/piece_model.h"

namespace weft::formats {
struct Checkpoint;
}

namespace weft::text {

struct Encoded {
  std::vector<int32_t> ids;
  std::vector<std::string> unknown;  ///< The text behind each unknown token.
};

/// Several threads may use it at once.
class Vocabulary {
 public:
  /// Throws Error if the folder has no tokenizer that weft can read.
  explicit Vocabulary(const formats::Checkpoint& checkpoint);

  /// The spelling of a special token is plain text here.
  [[nodiscard]] Encoded encode(std::string_view text) const;
  /// Here it is that token.
  [[nodiscard]] std::vector<int32_t> encode_with_specials(std::string_view text) const;

  /// The bytes that a token adds to the output, a word's leading space included. Empty for a special one.
  [[nodiscard]] std::string_view bytes(int32_t id) const;
  /// The output's text, trimmed. Its unknown tokens stand for those of the source, in order.
  [[nodiscard]] std::string decode(std::span<const int32_t> ids, std::span<const std::string> unknown = {}) const;

  /// By spelling. Language tags are among them.
  [[nodiscard]] const std::map<std::string, int32_t, std::less<>>& specials() const { return specials_; }
  /// tokenizer_config.json.
  [[nodiscard]] const nlohmann::json& settings() const { return settings_; }

 private:
  void read_pieces(const formats::Checkpoint& checkpoint, const std::string& file);
  void read_added_tokens(const formats::Checkpoint& checkpoint, int32_t first_free_id);
  void read_tokenizer(const formats::Checkpoint& checkpoint);
  void set_output(int32_t id, std::string bytes);

  nlohmann::json settings_;
  std::optional<PieceModel> pieces_;
  std::unordered_map<std::string, int32_t> ids_;  // Of the source's pieces.
  std::optional<Tokenizer> tokenizer_;            // In place of those two.
  std::map<std::string, int32_t, std::less<>> specials_;
  std::vector<std::string> outputs_;  // By id.
  int32_t source_unknown_ = -1, output_unknown_ = -1;
};

}  // namespace weft::text
