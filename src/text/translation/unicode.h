// Unicode's data, from ICU or from a browser. Text is UTF-8.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weft::text::unicode {

enum class Property : uint8_t {
  kSpace,
  kLetter,
  kUppercase,
  kLowercase,
  kTerminalPunctuation,
  kUnspaced,  ///< Wide, and not Hangul.
};

[[nodiscard]] bool has(int32_t character, Property property);

[[nodiscard]] std::string fold_case(std::string_view text);

enum class Segment : uint8_t { kSentence, kLine, kWord };

/// Where each segment ends. Sentences go on past the abbreviations of `language`, which is a short code.
[[nodiscard]] std::vector<size_t> segment_ends(std::string_view text, Segment kind, const std::string& language = "");

/// The shortest code for the language in a code of any standard.
[[nodiscard]] std::string language_of(std::string_view code);
[[nodiscard]] std::string usual_script(std::string_view code);
/// A language's name in the language `reader`, or else language_of() it.
[[nodiscard]] std::string display_name(std::string_view code, std::string_view reader);
/// The codes of ISO 639-1.
[[nodiscard]] std::vector<std::string> two_letter_languages();

}  // namespace weft::text::unicode
