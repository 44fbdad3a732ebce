// Byte-pair encoding, for files that hold only a vocabulary. The `tokenizers` crate takes 25 times as long, and 100 MB,
// to build its own tables for 128,000 tokens: more than the rest of a launch.
#pragma once

#include <optional>

#include "text/tokenizer.h"
#include "text/word_splitter.h"

namespace weft::text {

struct BpeRules {
  nlohmann::json steps;            ///< As WordSplitter takes them.
  bool byte_level = false;         ///< Otherwise as in SentencePiece: characters, with a fallback on bytes.
  bool whole_words = false;        ///< A word that is in the vocabulary skips the merges.
  bool space_prefix = false;       ///< `steps` put a space before a text.
  std::optional<int32_t> unknown;  ///< For what has no token.
};

class Bpe final : public Tokenizer::Engine {
 public:
  Bpe(BpeRules rules, std::span<const Token> tokens);

  /// Adds "left right", as merges.txt and GGUF spell a merge. Those added earlier apply first. Throws Error.
  void add_merge(std::string_view line);
  /// In place of merges: any two neighbours that spell an ordinary token join, the best score first.
  void set_scores(std::vector<float> scores) { scores_ = std::move(scores); }

  [[nodiscard]] std::vector<int32_t> encode(std::string_view text, EncodeOptions options) const override;
  [[nodiscard]] std::string bytes(int32_t id, bool opens_text) const override;
  [[nodiscard]] std::string spelling(int32_t id) const override;
  [[nodiscard]] std::optional<int32_t> find(std::string_view spelling) const override;

 private:
  struct Merge {
    uint32_t left_size;
    int32_t previous;  // The merge before it that makes the same token.
  };

  /// Lower joins sooner. Nothing if the two parts of `joined` do not join.
  [[nodiscard]] std::optional<float> rank(std::string_view joined, size_t left_size) const;
  void append_word(std::string_view word, std::vector<int32_t>& ids) const;
  void append_part(std::string_view part, std::vector<int32_t>& ids) const;

  BpeRules rules_;
  BpeVocabulary vocabulary_;
  WordSplitter splitter_;
  std::vector<Merge> merges_;
  std::vector<int32_t> last_merges_;  // For each id, the last merge that makes it.
  std::vector<float> scores_;
};

}  // namespace weft::text
