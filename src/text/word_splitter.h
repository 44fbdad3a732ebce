// What comes before merging: finds the added tokens in a text, normalises the rest and splits it into words.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "text/vocabulary.h"

struct WeftTokenizer;

namespace weft::text {

class WordSplitter {
 public:
  /// `steps` has the "normalizer" and "pre_tokenizer" of a tokenizer.json of version 2.0, for the `tokenizers` crate.
  WordSplitter(nlohmann::json steps, std::span<const Token> tokens);

  /// Appends each added token's id, and has `append_word` do the rest. Bytes that are not UTF-8 are read as U+FFFD.
  void split(std::string_view text, bool match_special, std::vector<int32_t>& ids,
             const std::function<void(std::string_view word)>& append_word) const;

 private:
  std::shared_ptr<WeftTokenizer> handle_;
  std::vector<int32_t> added_ids_;  // By the crate's own numbers.
};

}  // namespace weft::text
