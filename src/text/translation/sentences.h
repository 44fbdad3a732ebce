// Finds the sentences and words of UTF-8 text.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::text {

/// Bytes of a text.
struct Range {
  size_t begin = 0, end = 0;

  [[nodiscard]] size_t size() const { return end - begin; }
  [[nodiscard]] std::string_view of(std::string_view text) const { return text.substr(begin, size()); }
  auto operator<=>(const Range&) const = default;
};

/// The character at `at`, which moves past it.
int32_t next_character(std::string_view text, size_t& at);

/// The range less the white space at its ends.
[[nodiscard]] Range trimmed(std::string_view text, Range range);

/// Whether there is anything to translate: a letter that is not just a number's prefix, as that of "A4" is.
[[nodiscard]] bool has_words(std::string_view text);

/// Whether the text ends in a script that puts no spaces between sentences.
[[nodiscard]] bool ends_unspaced(std::string_view text);

/// The sentences, trimmed. A tab ends one, and a line end does not. `language` is a short code, or empty.
[[nodiscard]] std::vector<Range> split_sentences(std::string_view text, const std::string& language);

/// The words and the punctuation marks.
[[nodiscard]] std::vector<Range> split_words(std::string_view text);

/// Halves a range at clauses, or else at words, or else at characters, until each piece fits.
[[nodiscard]] std::vector<Range> split_to_fit(std::string_view text, Range range,
                                              const std::function<bool(std::string_view)>& fits);

}  // namespace weft::text
