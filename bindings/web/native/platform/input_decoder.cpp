// JavaScript's strings arrive as valid UTF-8.
#include "text/translation/input_decoder.h"

#include <utility>

#include "base/fail.h"
#include "text/utf8.h"

namespace weft::text {

std::string InputDecoder::push(std::string_view bytes, bool last) {
  constexpr std::string_view kMark = "\uFEFF";
  head_ += bytes;
  std::string text = head_.substr(0, head_.size() - (last ? 0 : unfinished_utf8_bytes(head_)));
  head_.erase(0, text.size());
  if (text.find('\0') != text.npos) fail("the input has a NUL character, so it is not text");
  if (text.empty() || std::exchange(encoding_, "UTF-8") != nullptr) return text;
  had_mark_ = text.starts_with(kMark);
  return text.erase(0, had_mark_ ? kMark.size() : 0);
}

}  // namespace weft::text
