#include "text/translation/languages.h"

#include <unicode/locid.h>

#include <algorithm>

namespace weft::text {
namespace {

icu::UnicodeString folded(std::string_view text) {
  return icu::UnicodeString::fromUTF8(text).findAndReplace("-", "_").foldCase();
}

icu::Locale locale_of(std::string_view code) { return icu::Locale::createCanonical(std::string(code).c_str()); }

std::string usual_script(icu::Locale locale) {
  UErrorCode status = U_ZERO_ERROR;
  locale.addLikelySubtags(status);
  return locale.getScript();
}

bool is_called(const icu::Locale& locale, const icu::UnicodeString& name) {
  icu::UnicodeString english, own;
  return locale.getDisplayLanguage(icu::Locale::getEnglish(), english).foldCase() == name ||
         locale.getDisplayLanguage(locale, own).foldCase() == name;
}

}  // namespace

std::optional<std::string> find_language(std::string_view wanted, std::span<const std::string> codes) {
  const icu::UnicodeString name = folded(wanted);
  for (const std::string& code : codes) {
    if (folded(code) == name) return code;
  }
  std::string meant(wanted);
  for (const std::string& code : codes) {
    if (is_called(locale_of(code), name)) meant = short_code(code);
  }
  const std::string language = short_code(meant), script = usual_script(locale_of(meant));
  const auto misfit = [&](const std::string& code) {
    return std::pair(usual_script(locale_of(code)) != script, code.size());
  };
  std::optional<std::string> best;
  for (const std::string& code : codes) {
    if (!language.empty() && short_code(code) == language && (!best || misfit(code) < misfit(*best))) best = code;
  }
  return best;
}

std::string language_name(std::string_view code) {
  const icu::Locale locale = locale_of(code);
  icu::UnicodeString name;
  std::string text;
  locale.getDisplayLanguage(icu::Locale::getEnglish(), name).toUTF8String(text);
  return text == locale.getLanguage() || short_code(code) == "mul" ? "" : text;
}

std::string short_code(std::string_view code) {
  const std::string language = locale_of(code).getLanguage();
  return language == "nb" ? "no" : language;  // Models that have one Norwegian call it either.
}

std::vector<std::string> common_languages() {
  std::vector<std::string> codes;
  for (const char* const* code = icu::Locale::getISOLanguages(); *code != nullptr; ++code) {
    if (std::string_view(*code).size() == 2) codes.emplace_back(*code);
  }
  return codes;
}

}  // namespace weft::text
