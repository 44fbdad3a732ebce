#include "formats/json_text.h"

#include "base/plain_text.h"
#include "formats/file_checks.h"

namespace weft::formats {
namespace {

using nlohmann::json;

constexpr size_t kMaxBytes = 100'000'000;
constexpr size_t kMaxValues = 4'000'000;
constexpr int kMaxDepth = 64;

struct PlainJson {
  std::string text;
  size_t outer_keys = 0;
};

// The length of the string literal that `text` starts with, or all of `text` if it never closes.
size_t string_length(std::string_view text) {
  for (size_t i = 1; i < text.size(); ++i) {
    if (text[i] == '"') return i + 1;
    if (text[i] == '\\') ++i;
  }
  return text.size();
}

// Replaces Python's extra literals, and enforces the limits on the way.
PlainJson to_plain_json(std::string_view text) {
  PlainJson plain;
  plain.text.reserve(text.size());
  const auto replace = [&](std::string_view literal, std::string_view replacement) {
    if (!text.starts_with(literal)) return false;
    plain.text += replacement;
    text.remove_prefix(literal.size());
    return true;
  };

  int depth = 0;
  size_t values = 0;
  while (!text.empty()) {
    if (replace("Infinity", "1.7976931348623157e308") || replace("NaN", "null")) continue;
    const char next = text.front();
    const bool opens = next == '[' || next == '{';
    if (opens && ++depth > kMaxDepth) fail("JSON is nested more than {} deep", kMaxDepth);
    if ((opens || next == ',') && ++values > kMaxValues) fail("JSON holds more than {} values", kMaxValues);
    if (next == ']' || next == '}') --depth;
    if (next == ':' && depth == 1) ++plain.outer_keys;
    const size_t length = next == '"' ? string_length(text) : 1;
    plain.text += text.substr(0, length);
    text.remove_prefix(length);
  }
  return plain;
}

// The place and cause from the parser's message, without its error code or its quote of raw input.
std::string_view syntax_error(std::string_view message) {
  message.remove_prefix(message.find("] ") + 2);
  return message.substr(0, message.find("; last read"));
}

}  // namespace

json parse_json(std::string_view text, RepeatedKeys repeated) {
  if (text.size() > kMaxBytes) fail("{} bytes of JSON is over the limit of {}", text.size(), kMaxBytes);
  std::string converted;
  const PlainJson plain = to_plain_json(as_utf8(text, converted));
  try {
    json value = json::parse(plain.text);
    if (repeated == RepeatedKeys::kRefuse && value.is_object() && value.size() != plain.outer_keys) {
      fail("a JSON key appears twice");
    }
    return value;
  } catch (const json::exception& error) {
    fail("invalid JSON: {}", syntax_error(error.what()));
  }
}

json read_json_object(const std::filesystem::path& path) {
  return parse_file(path, [](const MappedFile& file) {
    json value = parse_json(file.text());
    if (!value.is_object()) fail("expected a JSON object, but found {}", value.type_name());
    return value;
  });
}

std::string read_text_file(const std::filesystem::path& path) {
  const MappedFile file = map_file(path);
  return blaming(path, [&] {
    if (!file.text().empty()) refuse_placeholder(file.text());
    return plain_text(file.text());
  });
}

const json& member(const json& value, std::string_view key) {
  static const json kNull;
  const auto found = value.find(key);
  return found == value.end() ? kNull : *found;
}

nlohmann::json read_json_if_present(const std::filesystem::path& path) {
  return std::filesystem::exists(path) ? read_json_object(path) : nlohmann::json::object();
}

}  // namespace weft::formats
