#include "text/translation/unicode.h"

#include <unordered_map>

#include "host_call.h"

namespace weft::text::unicode {

using nlohmann::json;
using web::call_host;
using web::call_host_for_json;

bool has(int32_t character, Property property) {
  static std::unordered_map<int32_t, int> known;  // A bit for each property.
  const auto [entry, fresh] = known.try_emplace(character);
  if (fresh) entry->second = call_host_for_json("properties", "", json::array({character}));
  return (entry->second >> static_cast<int>(property) & 1) != 0;
}

std::string fold_case(std::string_view text) { return call_host("foldCase", text); }

std::vector<size_t> segment_ends(std::string_view text, Segment kind, const std::string& language) {
  constexpr const char* kKinds[] = {"sentence", "line", "word"};
  return call_host_for_json("segmentEnds", text, json::array({kKinds[static_cast<int>(kind)], language}));
}

std::string language_of(std::string_view code) { return call_host("languageOf", code); }
std::string usual_script(std::string_view code) { return call_host("usualScript", code); }

std::string display_name(std::string_view code, std::string_view reader) {
  return call_host("displayName", code, json::array({reader}));
}

std::vector<std::string> two_letter_languages() { return call_host_for_json("twoLetterLanguages", ""); }

}  // namespace weft::text::unicode
