// A tokenizer.json for files that hold only a vocabulary.
#pragma once

#include <nlohmann/json.hpp>
#include <string_view>
#include <utility>
#include <vector>

#include "text/tokenizer.h"

namespace weft::text {

enum class TokenKind : uint8_t {
  kOrdinary,
  kAdded,    ///< Matched whole, before the text is split.
  kSpecial,  ///< Added, and left out of decoded text.
};

struct Token {
  std::string_view spelling;
  int32_t id;
  TokenKind kind = TokenKind::kOrdinary;
  bool takes_following_space = false;  ///< For a token that is not ordinary.
};

using Merge = std::pair<std::string_view, std::string_view>;

/// Splits "left right", as merges.txt and GGUF spell a merge. Throws Error.
[[nodiscard]] Merge parse_merge(std::string_view line);

/// The pipeline of byte-level BPE, for a pre-tokenizer under its name in GGUF. Throws Error for an unknown one.
[[nodiscard]] nlohmann::json byte_level_pipeline(std::string_view pre_tokenizer);

/// GGUF's name for the way that a tokenizer.json of byte-level BPE splits text. Throws Error if it has none.
[[nodiscard]] std::string_view pre_tokenizer_name(const nlohmann::json& definition);

/// The pipeline of SentencePiece BPE with byte fallback. `unknown` spells the unknown token, or is empty.
[[nodiscard]] nlohmann::json sentencepiece_pipeline(bool add_space_prefix, std::string_view unknown);

/// The merges that SentencePiece's scores imply: every way to join two ordinary tokens into a third, best score first.
[[nodiscard]] std::vector<Merge> sentencepiece_merges(std::span<const Token> tokens, std::span<const float> scores);

/// `pipeline` is a tokenizer.json of version 2.0, less its tokens and merges.
[[nodiscard]] Tokenizer build_bpe(nlohmann::json pipeline, std::span<const Token> tokens,
                                  std::span<const Merge> merges);

}  // namespace weft::text
