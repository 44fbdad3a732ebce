#include "base/plain_text.h"

#include <gmock/gmock.h>
#include <weft/error.h>

#include <algorithm>

namespace weft {
namespace {

using namespace std::string_view_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

template <class Unit>
std::string stored(std::basic_string_view<Unit> text, bool big_endian) {
  std::string bytes(reinterpret_cast<const char*>(text.data()), text.size() * sizeof(Unit));
  for (auto unit = bytes.begin(); big_endian && unit != bytes.end(); unit += sizeof(Unit))
    std::reverse(unit, unit + sizeof(Unit));
  return bytes;
}

TEST(PlainText, IsTheSameHoweverItWasSaved) {
  const std::string clean = "é 東\n\n🙂\n";
  EXPECT_EQ(plain_text(clean), clean);
  EXPECT_EQ(plain_text("\uFEFFé 東\r\n\r\n🙂\r\n"), clean);
  EXPECT_EQ(plain_text("é 東\r\r🙂\r"), clean);
  for (const bool big_endian : {false, true}) {
    EXPECT_EQ(plain_text(stored(u"\uFEFFé 東\r\n\n🙂\r\n"sv, big_endian)), clean);
    EXPECT_EQ(plain_text(stored(U"\uFEFFé 東\r\n\n🙂\r\n"sv, big_endian)), clean);
  }
}

TEST(PlainText, KeepsWhatIsPartOfTheText) {
  for (const std::string_view text : {""sv, "a\rb\n"sv, "a\uFEFF"sv, "ab\0"sv, "\xE9 "sv})
    EXPECT_EQ(plain_text(text), text);
}

TEST(PlainText, RefusesBrokenWideText) {
  const auto reading = [](std::string_view saved) { return [=] { (void)plain_text(saved); }; };
  EXPECT_THAT(reading("h\0i\0"sv), ThrowsMessage<Error>(HasSubstr("no byte-order mark")));
  for (const std::string_view cut :
       {"\xFE\xFFx"sv, "\xFE\xFF\xD8\x3D"sv, "\xFE\xFF\xD8\x3D\0x"sv, "\xFE\xFF\xDE\0\xDE\0"sv})
    EXPECT_THAT(reading(cut), ThrowsMessage<Error>(HasSubstr("not valid UTF-16")));
}

}  // namespace
}  // namespace weft
