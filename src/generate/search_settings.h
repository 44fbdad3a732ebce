// What an encoder-decoder model's files say about generating.
#pragma once

#include <optional>

#include "array/beam_search.h"

namespace weft::formats {
struct Checkpoint;
}

namespace weft::generate {

struct SearchSettings {
  array::SearchRules rules;
  int32_t start_token = 0;
  std::optional<int32_t> first_token, last_token;  ///< Forced, the second only at the limit.
  int64_t beams = 1;
  int64_t max_tokens = 0;  ///< 0 if the files do not say.
  float repeat_penalty = 1;
  bool renormalize = false;  ///< The probability of tokens that are always banned goes to the others.
};

/// Throws Error for a token outside the vocabulary, or a setting that weft lacks.
[[nodiscard]] SearchSettings read_search_settings(const formats::Checkpoint& checkpoint, int64_t vocabulary);

}  // namespace weft::generate
