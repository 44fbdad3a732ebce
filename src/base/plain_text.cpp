#include "base/plain_text.h"

#include <algorithm>

#include "base/fail.h"

namespace weft {
namespace {

using namespace std::string_view_literals;

struct WideEncoding {
  std::string_view mark;  ///< As long as one unit.
  bool big_endian;
};

constexpr WideEncoding kWideEncodings[] = {
    {"\xFF\xFE\0\0"sv, false}, {"\0\0\xFE\xFF"sv, true}, {"\xFF\xFE", false}, {"\xFE\xFF", true}};

std::string narrowed(std::string_view saved, const WideEncoding& encoding) {
  const size_t width = encoding.mark.size();
  size_t at = width;
  const auto refuse = [&] { fail("the text is not valid UTF-{} near byte {}; save it as UTF-8", 8 * width, at); };
  const auto next_unit = [&] {
    if (saved.size() - at < width) refuse();
    uint32_t unit = 0;
    for (size_t i = 0; i < width; ++i)
      unit = unit << 8 | static_cast<unsigned char>(saved[at + (encoding.big_endian ? i : width - 1 - i)]);
    at += width;
    return unit;
  };
  std::string text;
  while (at < saved.size()) {
    uint32_t letter = next_unit();
    if (letter >= 0xD800 && letter < 0xE000) {
      const uint32_t low = next_unit() - 0xDC00;
      if (letter >= 0xDC00 || low >= 0x400) refuse();
      letter = 0x10000 + ((letter - 0xD800) << 10) + low;
    }
    if (letter > 0x10FFFF) refuse();
    append_utf8(text, letter);
  }
  return text;
}

}  // namespace

void append_utf8(std::string& text, uint32_t letter) {
  const int more = letter < 0x80 ? 0 : letter < 0x800 ? 1 : letter < 0x10000 ? 2 : 3;
  text += static_cast<char>(more == 0 ? letter : 0xff80 >> more | letter >> 6 * more);
  for (int i = more; i-- > 0;) text += static_cast<char>(0x80 | (letter >> 6 * i & 0x3f));
}

std::string_view as_utf8(std::string_view saved, std::string& storage) {
  for (const WideEncoding& encoding : kWideEncodings) {
    if (saved.starts_with(encoding.mark)) return storage = narrowed(saved, encoding);
  }
  if (saved.substr(0, 2).find('\0') != std::string_view::npos)
    fail("this is not text, or is UTF-16 with no byte-order mark; save it as UTF-8");
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return saved.substr(saved.starts_with(kMark) ? kMark.size() : 0);
}

std::string plain_text(std::string_view saved) {
  std::string storage, text;
  std::string_view rest = as_utf8(saved, storage);
  text.reserve(rest.size());
  for (size_t end = 0; (end = rest.find("\r\n")) != std::string_view::npos; rest.remove_prefix(end + 1))
    text += rest.substr(0, end);
  text += rest;
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return text;
}

}  // namespace weft
