#include "text/special_text.h"

#include <charconv>
#include <nlohmann/json.hpp>
#include <set>

namespace weft::text {
namespace {

// Two noncharacters enclose an escaped token's id. With nothing between, they stand for the first of them.
constexpr std::string_view kOpen = "\uFDD0", kClose = "\uFDD1";

/// Empty unless the token is special.
std::string special_spelling(const Tokenizer& tokenizer, int32_t id) {
  return tokenizer.bytes(id).empty() ? tokenizer.spelling(id) : "";
}

std::string replaced(std::string_view text, std::string_view from, std::string_view id) {
  std::string result;
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(kOpen).append(id).append(kClose);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::string escape(const Tokenizer& tokenizer, std::string_view plain) {
  const std::vector<int32_t> ids = tokenizer.encode(plain);
  std::string text = replaced(plain, kOpen, "");
  for (const int32_t id : std::set(ids.begin(), ids.end())) {
    if (const std::string spelling = special_spelling(tokenizer, id); !spelling.empty())
      text = replaced(text, spelling, std::to_string(id));
  }
  return text;
}

std::string unescape(const Tokenizer& tokenizer, std::string_view text) {
  std::string plain;
  for (size_t open = text.find(kOpen); open != std::string::npos; open = text.find(kOpen)) {
    plain.append(text.substr(0, open));
    text.remove_prefix(open + kOpen.size());
    int32_t id = -1;
    text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), id).ptr - text.data());
    if (text.starts_with(kClose)) text.remove_prefix(kClose.size());
    plain.append(id < 0 ? std::string(kOpen) : tokenizer.spelling(id));
  }
  return plain.append(text);
}

}  // namespace

nlohmann::ordered_json escape_special(const Tokenizer& tokenizer, const nlohmann::ordered_json& value) {
  if (value.is_string()) return escape(tokenizer, value.get_ref<const std::string&>());
  if (!value.is_structured()) return value;
  nlohmann::ordered_json escaped(value.type());
  for (const auto& [key, item] : value.items()) {
    (value.is_array() ? escaped.emplace_back() : escaped[escape(tokenizer, key)]) = escape_special(tokenizer, item);
  }
  return escaped;
}

std::vector<int32_t> encode_escaped(const Tokenizer& tokenizer, std::string_view text) {
  std::vector<int32_t> marked = tokenizer.encode(text);
  if (text.find(kOpen) == std::string::npos) return marked;

  // The special tokens cut the text into stretches. Those with an escape are encoded again.
  std::vector<int32_t> ids, stretch;
  bool after_space_taker = false;
  const auto end_stretch = [&](size_t length) {
    std::string_view part = text.substr(0, length);
    if (part.find(kOpen) != std::string::npos) {
      if (after_space_taker) part.remove_prefix(part.find_first_not_of(" \t\r\n"));
      stretch = tokenizer.encode(unescape(tokenizer, part), {.match_special = false});
    }
    ids.insert(ids.end(), stretch.begin(), stretch.end());
    stretch.clear();
  };
  for (const int32_t id : marked) {
    const std::string spelling = special_spelling(tokenizer, id);
    const size_t at = spelling.empty() ? std::string::npos : text.find(spelling);
    if (at == std::string::npos) {
      stretch.push_back(id);
      continue;
    }
    end_stretch(at);
    ids.push_back(id);
    text.remove_prefix(at + spelling.size());
    after_space_taker = tokenizer.encode(spelling + " ").size() == 1;
  }
  end_stretch(text.size());
  return ids;
}

}  // namespace weft::text
