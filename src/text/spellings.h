// How vocabularies spell bytes and spaces.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weft::text {

/// SentencePiece's space.
inline constexpr std::string_view kSpaceMark = "▁";

[[nodiscard]] std::string with_plain_spaces(std::string text);

/// The byte of a SentencePiece token such as "<0xE2>".
[[nodiscard]] std::optional<char> fallback_byte(std::string_view spelling);

/// Byte-level BPE spells a printable Latin-1 byte as itself, and the other 68 as U+0100 onwards, in order.
[[nodiscard]] std::string to_byte_letters(std::string_view bytes);
/// Nothing if the spelling has other letters.
[[nodiscard]] std::optional<std::string> from_byte_letters(std::string_view spelling);

}  // namespace weft::text
