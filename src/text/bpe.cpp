#include "text/bpe.h"

#include <queue>

#include "base/fail.h"
#include "text/spellings.h"

namespace weft::text {
namespace {

constexpr int32_t kNone = BpeVocabulary::kNone;

/// Two neighbouring parts of a word that can join, as places in it.
struct Candidate {
  float rank;
  uint32_t start, middle, end;

  bool operator>(const Candidate& other) const { return std::pair(rank, start) > std::pair(other.rank, other.start); }
};

}  // namespace

Bpe::Bpe(BpeRules rules, std::span<const Token> tokens)
    : rules_(std::move(rules)),
      vocabulary_(tokens),
      splitter_(rules_.steps, tokens),
      last_merges_(vocabulary_.size(), kNone) {}

void Bpe::add_merge(std::string_view line) {
  const size_t space = line.find(' ', 1);
  if (space == std::string_view::npos) fail("the tokenizer's merge {:?} is not two tokens", line);
  const std::string joined = std::string(line).erase(space, 1);
  const int32_t id = vocabulary_.find(joined);
  if (id == kNone) fail("cannot read the tokenizer: a merge makes {:?}, which is not a token", joined);
  merges_.emplace_back(space, std::exchange(last_merges_[id], static_cast<int32_t>(merges_.size())));
}

std::optional<float> Bpe::rank(std::string_view joined, size_t left_size) const {
  const int32_t id = vocabulary_.find(joined);
  if (id == kNone) return std::nullopt;
  if (!scores_.empty())
    return vocabulary_.kind(id) == TokenKind::kOrdinary ? std::optional(-scores_[id]) : std::nullopt;
  for (int32_t merge = last_merges_[id]; merge != kNone; merge = merges_[merge].previous) {
    if (merges_[merge].left_size == left_size) return static_cast<float>(merge);
  }
  return std::nullopt;
}

void Bpe::append_word(std::string_view word, std::vector<int32_t>& ids) const {
  const int32_t whole = rules_.whole_words ? vocabulary_.find(word) : kNone;
  if (whole != kNone && vocabulary_.kind(whole) != TokenKind::kSpecial) return ids.push_back(whole);

  // At a part's start: its end, and the start of the part before. The end is 0 once it has joined that part.
  std::vector<uint32_t> ends(word.size()), befores(word.size() + 1);
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates;
  const auto consider = [&](uint32_t middle) {
    if (middle == 0 || middle == word.size()) return;
    const uint32_t start = befores[middle], end = ends[middle];
    if (const auto order = rank(word.substr(start, end - start), middle - start))
      candidates.push({*order, start, middle, end});
  };
  for (uint32_t start = 0, end = 0; start < word.size(); start = end) {
    for (++end; end < word.size() && (word[end] & 0xc0) == 0x80;) ++end;
    ends[start] = end;
    befores[end] = start;
    consider(start);
  }
  while (!candidates.empty()) {
    const auto [order, start, middle, end] = candidates.top();
    candidates.pop();
    if (ends[start] != middle || ends[middle] != end) continue;
    ends[start] = end;
    ends[middle] = 0;
    befores[end] = start;
    consider(start);
    consider(end);
  }
  for (uint32_t start = 0; start < word.size(); start = ends[start])
    append_part(word.substr(start, ends[start] - start), ids);
}

void Bpe::append_part(std::string_view part, std::vector<int32_t>& ids) const {
  if (const int32_t id = vocabulary_.find(part); id != kNone) return ids.push_back(id);
  if (rules_.byte_level) return;
  for (const unsigned char byte : part) {
    const std::optional<int32_t> id = find(fmt::format("<0x{:02X}>", byte));
    if (id) {
      ids.push_back(*id);
    } else if (rules_.unknown && (ids.empty() || ids.back() != *rules_.unknown)) {
      ids.push_back(*rules_.unknown);
    }
  }
}

std::vector<int32_t> Bpe::encode(std::string_view text, EncodeOptions options) const {
  std::vector<int32_t> ids;
  splitter_.split(text, options.match_special, ids, [&](std::string_view word) {
    rules_.byte_level ? append_word(to_byte_letters(word), ids) : append_word(word, ids);
  });
  return ids;
}

std::string Bpe::bytes(int32_t id, bool opens_text) const {
  std::string spelt = spelling(id);
  if (spelt.empty() || vocabulary_.kind(id) == TokenKind::kSpecial) return {};
  if (rules_.byte_level) {  // An added token is spelt as plain text.
    return vocabulary_.kind(id) == TokenKind::kAdded ? spelt : from_byte_letters(spelt).value_or(spelt);
  }
  const std::optional<char> byte = fallback_byte(spelt);
  spelt = byte ? std::string{*byte} : with_plain_spaces(spelt);
  return opens_text && rules_.space_prefix && spelt.starts_with(' ') ? spelt.substr(1) : spelt;
}

std::string Bpe::spelling(int32_t id) const {
  return std::string(id >= 0 && id < vocabulary_.size() ? vocabulary_.spelling(id) : "");
}

std::optional<int32_t> Bpe::find(std::string_view spelling) const {
  const int32_t id = vocabulary_.find(spelling);
  return id == kNone ? std::nullopt : std::optional(id);
}

}  // namespace weft::text
