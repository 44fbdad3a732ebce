// Tokens by id and by spelling, in a few flat arrays.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::text {

/// Tables are indexed by id, so a file may not name a larger one.
inline constexpr int32_t kMostIds = 1 << 22;

enum class TokenKind : uint8_t {
  kOrdinary,
  kAdded,    ///< Matched whole, before the text is split.
  kSpecial,  ///< Added, and left out of decoded text.
};

struct Token {
  std::string_view spelling;  ///< Empty for an id that is not in use.
  int32_t id;
  TokenKind kind = TokenKind::kOrdinary;
  bool takes_following_space = false;  ///< For a token that is not ordinary.
};

class BpeVocabulary {
 public:
  static constexpr int32_t kNone = -1;

  /// Copies the spellings. Of tokens that are spelt alike, the last is found. Throws Error for an id out of range.
  explicit BpeVocabulary(std::span<const Token> tokens);

  /// One more than the highest id.
  [[nodiscard]] int32_t size() const { return static_cast<int32_t>(kinds_.size()); }
  [[nodiscard]] TokenKind kind(int32_t id) const { return kinds_[id]; }
  [[nodiscard]] std::string_view spelling(int32_t id) const {
    return std::string_view(letters_).substr(extents_[id].first, extents_[id].second);
  }
  [[nodiscard]] int32_t find(std::string_view spelling) const { return slots_[slot_of(spelling)]; }

 private:
  [[nodiscard]] size_t slot_of(std::string_view spelling) const;

  std::string letters_;
  std::vector<std::pair<uint32_t, uint32_t>> extents_;  // The start and length of each id's letters.
  std::vector<TokenKind> kinds_;
  std::vector<int32_t> slots_;  // A hash table of ids, at most half full.
};

}  // namespace weft::text
