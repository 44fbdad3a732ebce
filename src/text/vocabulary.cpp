#include "text/vocabulary.h"

#include <algorithm>
#include <bit>

#include "base/fail.h"

namespace weft::text {

BpeVocabulary::BpeVocabulary(std::span<const Token> tokens) : slots_(std::bit_ceil(2 * tokens.size() + 1), kNone) {
  size_t ids = 0, letters = 0;
  for (const Token& token : tokens) {
    if (token.id < 0 || token.id >= kMostIds)
      fail("the token {:?} has the id {}, outside 0 to {}", token.spelling, token.id, kMostIds - 1);
    ids = std::max<size_t>(ids, token.id + 1);
    letters += token.spelling.size();
  }
  extents_.resize(ids);
  kinds_.resize(ids);
  letters_.reserve(letters);
  for (const Token& token : tokens) {
    if (token.spelling.empty()) continue;
    extents_[token.id] = {letters_.size(), token.spelling.size()};
    kinds_[token.id] = token.kind;
    letters_ += token.spelling;
    slots_[slot_of(token.spelling)] = token.id;
  }
}

size_t BpeVocabulary::slot_of(std::string_view spelling) const {
  const size_t mask = slots_.size() - 1;
  size_t slot = std::hash<std::string_view>()(spelling) & mask;
  while (slots_[slot] != kNone && this->spelling(slots_[slot]) != spelling) slot = (slot + 1) & mask;
  return slot;
}

}  // namespace weft::text
