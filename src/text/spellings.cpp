#include "text/spellings.h"

#include <array>
#include <charconv>
#include <cstdint>

namespace weft::text {
namespace {

constexpr auto kLetterOfByte = [] {
  std::array<uint16_t, 256> letters{};
  for (int byte = 0, moved = 256; byte < 256; ++byte) {
    const bool printable = (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
    letters[byte] = printable ? byte : moved++;
  }
  return letters;
}();

constexpr auto kByteOfLetter = [] {
  std::array<int16_t, 256 + 68> bytes{};
  bytes.fill(-1);
  for (int16_t byte = 0; byte < 256; ++byte) bytes[kLetterOfByte[byte]] = byte;
  return bytes;
}();

}  // namespace

std::string with_plain_spaces(std::string text) {
  for (size_t at = 0; (at = text.find(kSpaceMark, at)) != std::string::npos;) text.replace(at, kSpaceMark.size(), " ");
  return text;
}

std::optional<char> fallback_byte(std::string_view spelling) {
  if (spelling.size() != 6 || !spelling.starts_with("<0x") || !spelling.ends_with('>')) return std::nullopt;
  uint8_t byte = 0;
  if (std::from_chars(&spelling[3], &spelling[5], byte, 16).ptr != &spelling[5]) return std::nullopt;
  return static_cast<char>(byte);
}

std::string to_byte_letters(std::string_view bytes) {
  std::string spelling;
  for (const unsigned char byte : bytes) {
    const int letter = kLetterOfByte[byte];
    if (letter >= 0x80) spelling += static_cast<char>(0xc0 | letter >> 6);
    spelling += static_cast<char>(letter >= 0x80 ? 0x80 | (letter & 0x3f) : letter);
  }
  return spelling;
}

std::optional<std::string> from_byte_letters(std::string_view spelling) {
  std::string bytes;
  for (size_t i = 0; i < spelling.size(); ++i) {
    size_t letter = static_cast<unsigned char>(spelling[i]);
    if (letter >= 0x80 && i + 1 < spelling.size()) letter = (letter & 0x3f) << 6 | (spelling[++i] & 0x3f);
    if (letter >= kByteOfLetter.size() || kByteOfLetter[letter] < 0) return std::nullopt;
    bytes += static_cast<char>(kByteOfLetter[letter]);
  }
  return bytes;
}

}  // namespace weft::text
