#include "text/translation/languages.h"

#include <algorithm>

#include "text/translation/unicode.h"

namespace weft::text {
namespace {

using unicode::display_name;
using unicode::usual_script;

std::string folded(std::string_view text) {
  std::string name = unicode::fold_case(text);
  std::ranges::replace(name, '-', '_');
  return name;
}

bool is_called(std::string_view code, std::string_view name) {
  return folded(display_name(code, "en")) == name || folded(display_name(code, code)) == name;
}

}  // namespace

std::optional<std::string> find_language(std::string_view wanted, std::span<const std::string> codes) {
  const std::string name = folded(wanted);
  for (const std::string& code : codes) {
    if (folded(code) == name) return code;
  }
  std::string meant(wanted);
  for (const std::string& code : codes) {
    if (is_called(code, name)) meant = short_code(code);
  }
  const std::string language = short_code(meant), script = usual_script(meant);
  const auto misfit = [&](const std::string& code) { return std::pair(usual_script(code) != script, code.size()); };
  std::optional<std::string> best;
  for (const std::string& code : codes) {
    if (!language.empty() && short_code(code) == language && (!best || misfit(code) < misfit(*best))) best = code;
  }
  return best;
}

std::string language_name(std::string_view code) {
  const std::string name = display_name(code, "en");
  return name == unicode::language_of(code) || short_code(code) == "mul" ? "" : name;
}

std::string short_code(std::string_view code) {
  const std::string language = unicode::language_of(code);
  return language == "nb" ? "no" : language;  // Models that have one Norwegian call it either.
}

std::vector<std::string> common_languages() { return unicode::two_letter_languages(); }

}  // namespace weft::text
