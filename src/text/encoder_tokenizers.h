// The tokenizers of embedding models, for files that hold only a vocabulary.
#pragma once

#include "text/tokenizer.h"
#include "text/vocabulary.h"

namespace weft::text {

/// BERT's, from GGUF's spellings: a piece that starts a word has a space mark, and the others lack their "##".
/// `lower_case` is guessed from the vocabulary if it is not given.
[[nodiscard]] Tokenizer word_piece_tokenizer(std::span<const Token> tokens, int32_t unknown,
                                             std::optional<bool> lower_case);

/// XLM-RoBERTa's. `character_map` is SentencePiece's compiled normaliser, or empty.
[[nodiscard]] Tokenizer unigram_tokenizer(std::span<const Token> tokens, std::span<const float> scores, int32_t unknown,
                                          std::span<const uint8_t> character_map);

/// Puts two markers around a text when it post-processes.
[[nodiscard]] Tokenizer with_markers(Tokenizer plain, int32_t opening, int32_t closing);

}  // namespace weft::text
