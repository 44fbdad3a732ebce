// Guesses that a text which has begun to repeat an earlier part of itself will go on doing so.
#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>

namespace weft::generate {

class Drafter {
 public:
  /// How many tokens at the end of `text` repeat an earlier stretch. Each call's text must extend the last one's.
  int64_t follow(std::span<const int32_t> text);

  /// The token that would come `ahead` places after the end of the text, if follow() found a repeat and it went on.
  [[nodiscard]] int32_t guess(std::span<const int32_t> text, int64_t ahead) const {
    return text[source_ + ahead % (std::ssize(text) - source_)];
  }

 private:
  std::unordered_map<uint64_t, int64_t> after_;  // The place after the latest run of a few tokens, by their hash.
  int64_t seen_ = 0;
  int64_t source_ = 0;  // The place after the earlier stretch.
  int64_t matched_ = 0;
};

}  // namespace weft::generate
