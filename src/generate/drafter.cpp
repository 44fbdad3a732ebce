#include "generate/drafter.h"

#include <utility>

namespace weft::generate {

int64_t Drafter::follow(std::span<const int32_t> text) {
  constexpr int64_t kGram = 3;
  constexpr int64_t kFurthestLookBack = 64;
  while (seen_ < std::ssize(text)) {
    const bool repeats = matched_ > 0 && text[source_] == text[seen_];
    matched_ = repeats ? matched_ + 1 : 0;
    ++source_;
    if (++seen_ < kGram) continue;
    uint64_t hash = 0;
    for (const int32_t token : text.subspan(seen_ - kGram, kGram)) hash = (hash + token + 1) * 0x9e3779b97f4a7c15;
    const int64_t earlier = std::exchange(after_[hash], seen_);
    if (repeats) continue;
    source_ = earlier;
    while (matched_ < std::min(source_, kFurthestLookBack) &&
           text[source_ - 1 - matched_] == text[seen_ - 1 - matched_])
      ++matched_;
  }
  return matched_;
}

}  // namespace weft::generate
