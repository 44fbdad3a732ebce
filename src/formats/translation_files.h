// Which models have an encoder and a decoder, and the files of their tokenizers.
#pragma once

#include <algorithm>
#include <string_view>

namespace weft::formats {

inline constexpr std::string_view kEncoderDecoders[] = {"bart", "m2m_100", "marian", "mbart", "t5"};

/// SentencePiece models for the source text. A folder has one of them, or only tokenizer.json.
inline constexpr const char* kPieceFiles[] = {"source.spm", "spiece.model", "sentencepiece.bpe.model"};

[[nodiscard]] inline bool is_encoder_decoder(std::string_view model_type) {
  return std::ranges::count(kEncoderDecoders, model_type) > 0;
}

}  // namespace weft::formats
