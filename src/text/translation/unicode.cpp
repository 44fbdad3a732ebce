#include "text/translation/unicode.h"

#include <unicode/brkiter.h>
#include <unicode/locid.h>
#include <unicode/uchar.h>
#include <unicode/utext.h>

#include <map>
#include <memory>
#include <mutex>

#include "base/fail.h"

namespace weft::text::unicode {
namespace {

using Breaker = std::unique_ptr<icu::BreakIterator>;

/// Building a breaker takes milliseconds, so each thread clones a shared one.
icu::BreakIterator& breaker_for(Segment kind, const std::string& locale) {
  using Breakers = std::map<std::pair<Segment, std::string>, Breaker>;
  thread_local Breakers own;
  Breaker& breaker = own[{kind, locale}];
  if (breaker) return *breaker;
  static std::mutex mutex;
  static Breakers originals;
  const std::scoped_lock lock(mutex);
  Breaker& original = originals[{kind, locale}];
  const auto make = kind == Segment::kSentence ? icu::BreakIterator::createSentenceInstance
                    : kind == Segment::kLine   ? icu::BreakIterator::createLineInstance
                                               : icu::BreakIterator::createWordInstance;
  UErrorCode status = U_ZERO_ERROR;
  if (!original) original.reset(make(icu::Locale(locale.c_str()), status));
  if (!original) fail("cannot load ICU's rules for splitting text: {}", u_errorName(status));
  breaker.reset(original->clone());
  return *breaker;
}

icu::Locale locale_of(std::string_view code) { return icu::Locale::createCanonical(std::string(code).c_str()); }

std::string as_utf8(const icu::UnicodeString& text) {
  std::string bytes;
  return text.toUTF8String(bytes);
}

}  // namespace

bool has(int32_t character, Property property) {
  switch (property) {
    case Property::kSpace:
      return u_isUWhiteSpace(character) != 0;
    case Property::kLetter:
      return u_isalpha(character) != 0;
    case Property::kUppercase:
      return u_isUUppercase(character) != 0;
    case Property::kLowercase:
      return u_isULowercase(character) != 0;
    case Property::kTerminalPunctuation:
      return u_hasBinaryProperty(character, UCHAR_TERMINAL_PUNCTUATION) != 0;
    case Property::kUnspaced:
      break;
  }
  const int32_t width = u_getIntPropertyValue(character, UCHAR_EAST_ASIAN_WIDTH);
  return (width == U_EA_WIDE || width == U_EA_FULLWIDTH) && ublock_getCode(character) != UBLOCK_HANGUL_SYLLABLES;
}

std::string fold_case(std::string_view text) { return as_utf8(icu::UnicodeString::fromUTF8(text).foldCase()); }

std::vector<size_t> segment_ends(std::string_view text, Segment kind, const std::string& language) {
  icu::BreakIterator& breaker = breaker_for(kind, kind == Segment::kSentence ? language + "@ss=standard" : "");
  UErrorCode status = U_ZERO_ERROR;
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is given the size.
  const icu::LocalUTextPointer view(utext_openUTF8(nullptr, text.data(), std::ssize(text), &status));
  breaker.setText(view.getAlias(), status);
  std::vector<size_t> ends;
  for (int32_t end = breaker.next(); end != icu::BreakIterator::DONE; end = breaker.next()) ends.push_back(end);
  return ends;
}

std::string language_of(std::string_view code) { return locale_of(code).getLanguage(); }

std::string usual_script(std::string_view code) {
  icu::Locale locale = locale_of(code);
  UErrorCode status = U_ZERO_ERROR;
  locale.addLikelySubtags(status);
  return locale.getScript();
}

std::string display_name(std::string_view code, std::string_view reader) {
  icu::UnicodeString name;
  return as_utf8(locale_of(code).getDisplayLanguage(locale_of(reader), name));
}

std::vector<std::string> two_letter_languages() {
  std::vector<std::string> codes;
  for (const char* const* code = icu::Locale::getISOLanguages(); *code != nullptr; ++code) {
    if (std::string_view(*code).size() == 2) codes.emplace_back(*code);
  }
  return codes;
}

}  // namespace weft::text::unicode
