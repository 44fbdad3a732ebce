#include "text/translation/input_decoder.h"

#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <array>
#include <utility>

#include "base/fail.h"

namespace weft::text {

std::string InputDecoder::push(std::string_view bytes, bool last) {
  if (encoding_ != nullptr) return convert(bytes, last);
  head_ += bytes;
  const bool plain = !head_.empty() && head_[0] > 0 && head_[0] < 0x7f;
  if (head_.size() < 4 && !plain && !last) return {};
  UErrorCode status = U_ZERO_ERROR;
  int32_t mark = 0;
  if (!plain)
    encoding_ = ucnv_detectUnicodeSignature(head_.data(), std::min<int32_t>(4, std::ssize(head_)), &mark, &status);
  had_mark_ = encoding_ != nullptr;
  if (!had_mark_) encoding_ = "UTF-8";
  converter_.reset(ucnv_open(encoding_, &status), ucnv_close);
  ucnv_setToUCallBack(converter_.get(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
  if (U_FAILURE(status)) fail("cannot read {}: {}", encoding_, u_errorName(status));
  return convert(std::exchange(head_, {}).substr(mark), last);
}

std::string InputDecoder::convert(std::string_view bytes, bool last) {
  std::u16string units(bytes.size() + 4, 0);
  char16_t* end = units.data();
  const char* next = bytes.data();
  UErrorCode status = U_ZERO_ERROR;
  ucnv_toUnicode(converter_.get(), &end, end + units.size(), &next, next + bytes.size(), nullptr,
                 static_cast<UBool>(last), &status);
  units.resize(end - units.data());
  for (const char16_t unit : units) {
    if (unit == 0) {
      fail("the input has a NUL character at line {}, column {}: it is not text, or is UTF-16 with no byte-order mark",
           line_, column_);
    }
    line_ += unit == '\n' ? 1 : 0;
    column_ = unit == '\n' ? 1 : column_ + (U16_IS_TRAIL(unit) ? 0 : 1);
  }
  if (U_FAILURE(status)) {
    std::array<char, 32> invalid{};
    auto count = static_cast<int8_t>(invalid.size());
    status = U_ZERO_ERROR;
    ucnv_getInvalidChars(converter_.get(), invalid.data(), &count, &status);
    fail("the input is not valid {}: byte 0x{:02X} at line {}, column {}; save it as UTF-8", encoding_,
         static_cast<uint8_t>(invalid[0]), line_, column_);
  }
  std::string text;
  return icu::UnicodeString(0, units.data(), static_cast<int32_t>(units.size())).toUTF8String(text);
}

}  // namespace weft::text
