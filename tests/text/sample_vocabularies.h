// Two tiny GGUF tokenizers.
#pragma once

#include <fmt/format.h>

#include <algorithm>

#include "formats/checkpoint.h"
#include "text/codec.h"

namespace weft::text::testing {

using Ids = std::vector<int32_t>;

inline constexpr int kNormal = 1, kUnknown = 2, kControl = 3, kUserDefined = 4, kUnused = 5, kByte = 6;

/// How byte-level BPE spells each byte.
inline std::vector<std::string> byte_letters() {
  std::vector<std::string> letters;
  for (int byte = 0, next = 0x100; byte < 256; ++byte) {
    const int code = byte <= ' ' || (byte >= 0x7f && byte <= 0xa0) || byte == 0xad ? next++ : byte;
    letters.push_back(code < 0x80
                          ? fmt::format("{:c}", code)
                          : std::string{static_cast<char>(0xc0 | code >> 6), static_cast<char>(0x80 | (code & 0x3f))});
  }
  return letters;
}

/// Ids 0 to 255 are the bytes, and these follow.
enum ByteLevelId : int32_t { kHe = 256, kSpaceHe, k12, k123, k1234, kEuroStart, kXyz, kBos, kEos, kEot, kThink, kPad };

inline nlohmann::json byte_level_metadata(const std::string& pre_tokenizer = "llama-bpe") {
  std::vector<std::string> tokens = byte_letters();
  tokens.insert(tokens.end(), {"he", "Ġhe", "12", "123", "1234", "âĤ", "xyz"});
  std::vector<int> types(tokens.size(), kNormal);
  tokens.insert(tokens.end(), {"<|bos|>", "<|eos|>", "<|eot_id|>", "<think é>", "[PAD]"});
  types.insert(types.end(), {kControl, kControl, kControl, kUserDefined, kUnused});
  return {{"tokenizer.ggml.model", "gpt2"},
          {"tokenizer.ggml.pre", pre_tokenizer},
          {"tokenizer.ggml.tokens", tokens},
          {"tokenizer.ggml.token_type", types},
          {"tokenizer.ggml.merges", {"h e", "Ġ he", "1 2", "12 3", "123 4", "â Ĥ"}},
          {"tokenizer.ggml.bos_token_id", kBos},
          {"tokenizer.ggml.eos_token_id", kEos}};
}

/// <unk>, <s>, </s> and the 256 bytes come first.
enum SentencePieceId : int32_t { kFirstByte = 3, kSpace = 259, kA, kB, kC, kAb, kBc, kSpaceA, kSpaceBc, kReplacement };

inline nlohmann::json sentencepiece_metadata() {
  std::vector<std::string> tokens = {"<unk>", "<s>", "</s>"};
  std::vector<int> types = {kUnknown, kControl, kControl};
  for (int byte = 0; byte < 256; ++byte) tokens.push_back(fmt::format("<0x{:02X}>", byte));
  types.resize(tokens.size(), kByte);
  std::vector<float> scores(tokens.size());
  tokens.insert(tokens.end(), {"▁", "a", "b", "c", "ab", "bc", "▁a", "▁bc", "\uFFFD"});
  scores.insert(scores.end(), {-9, -9, -9, -9, -2, -1, -3, -4, -9});
  types.resize(tokens.size(), kNormal);
  return {{"tokenizer.ggml.model", "llama"},
          {"tokenizer.ggml.tokens", tokens},
          {"tokenizer.ggml.token_type", types},
          {"tokenizer.ggml.scores", scores}};
}

inline Codec codec_of(const nlohmann::json& metadata) { return load_codec({.gguf_metadata = metadata}); }

}  // namespace weft::text::testing
