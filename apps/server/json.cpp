#include "server/json.h"

#include <fmt/ranges.h>

#include "base/fail.h"

namespace weft::server {
namespace {

constexpr size_t kMostDepth = 64;
constexpr size_t kMostMembers = 1024;  // An object that keeps its order finds a key by walking them all.

/// Reads JSON and builds nothing.
class ShapeCheck final : public Json::json_sax_t {
 public:
  explicit ShapeCheck(std::string_view what) : what_(what) {}

  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(int64_t) override { return true; }
  bool number_unsigned(uint64_t) override { return true; }
  bool number_float(double, const std::string&) override { return true; }
  bool string(std::string&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool start_array(size_t size) override { return start_object(size); }
  bool end_array() override { return end_object(); }

  bool start_object(size_t) override {
    if (members_.size() == kMostDepth) fail("{} is nested more than {} deep", what_, kMostDepth);
    members_.push_back(0);
    return true;
  }

  bool key(std::string&) override {
    if (++members_.back() > kMostMembers) fail("{} has an object of more than {} members", what_, kMostMembers);
    return true;
  }

  bool end_object() override {
    members_.pop_back();
    return true;
  }

  bool parse_error(size_t, const std::string&, const Json::exception& error) override {
    const std::string_view message = error.what();
    fail("{} is not valid JSON: {:.200}", what_, message.substr(message.find(' ') + 1));
  }

 private:
  std::string_view what_;
  std::vector<size_t> members_;
};

}  // namespace

Json parse_json(std::string_view text, std::string_view what) {
  ShapeCheck check(what);
  Json::sax_parse(text, &check);
  return Json::parse(text);
}

std::string dump(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

const Json& member(const Json& value, std::string_view key) {
  static const Json null;
  const auto found = value.find(key);
  return found == value.end() ? null : *found;
}

Json error_body(const ApiError& error) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  const char* type = error.status >= 500   ? "server_error"
                     : error.status == 429 ? "rate_limit_error"
                                           : "invalid_request_error";
  return {{"error",
           {{"message", error.what()},
            {"type", type},
            {"param", or_null(error.parameter)},
            {"code", or_null(error.code)}}}};
}

Fields::Fields(const Json& object, std::string path) : object_(&object), path_(std::move(path)) {
  if (!object.is_object())
    throw ApiError(400, fmt::format("{} must be a JSON object", path_.empty() ? "the body" : path_), path_);
}

std::string Fields::path_of(std::string_view key) const {
  return fmt::format("{}{}{:.100}", path_, path_.empty() ? "" : ".", key);
}

void Fields::refuse(std::string_view key, std::string_view why, std::string code) const {
  throw ApiError(400, fmt::format("{} {}", path_of(key), why), path_of(key), std::move(code));
}

const Json& Fields::any(std::string_view key) {
  read_.emplace(key);
  return member(*object_, key);
}

std::optional<double> Fields::number(std::string_view key, double least, double most) {
  const Json& value = any(key);
  if (value.is_null()) return std::nullopt;
  if (!value.is_number() || value < least || value > most)
    refuse(key, fmt::format("must be a number from {} to {}", least, most));
  return value.get<double>();
}

std::optional<int64_t> Fields::integer(std::string_view key, int64_t least, int64_t most) {
  const Json& value = any(key);
  if (value.is_null()) return std::nullopt;
  const bool whole = value.is_number() && value.get<double>() == std::trunc(value.get<double>());
  if (!whole || value.get<double>() < static_cast<double>(least) || value.get<double>() > static_cast<double>(most))
    refuse(key, fmt::format("must be an integer from {} to {}", least, most));
  return value.get<int64_t>();
}

std::optional<bool> Fields::flag(std::string_view key) {
  const Json& value = any(key);
  if (value.is_null()) return std::nullopt;
  if (!value.is_boolean()) refuse(key, "must be true or false");
  return value.get<bool>();
}

std::optional<std::string> Fields::text(std::string_view key) {
  const Json& value = any(key);
  if (value.is_null()) return std::nullopt;
  if (!value.is_string()) refuse(key, "must be a string");
  return value.get<std::string>();
}

std::string Fields::required_text(std::string_view key) {
  std::optional<std::string> value = text(key);
  if (!value) refuse(key, "is required", "missing_required_parameter");
  return std::move(*value);
}

std::string Fields::word(std::string_view key, std::initializer_list<std::string_view> words) {
  std::string value = text(key).value_or(std::string(*words.begin()));
  if (std::ranges::find(words, value) == words.end())
    refuse(key,
           fmt::format("cannot be \"{:.50}\": weft supports {}", value, fmt::join(words.begin(), words.end(), ", ")),
           "unsupported_value");
  return value;
}

std::vector<std::string> Fields::texts(std::string_view key) {
  std::vector<std::string> result;
  const Json& value = any(key);
  for (const Json& item : value) {  // A lone value is a range of itself.
    if (!item.is_string() || value.is_object()) refuse(key, "must be a string or a list of strings");
    result.push_back(item);
  }
  return result;
}

Fields Fields::object(std::string_view key) {
  static const Json empty = Json::object();
  const Json& value = any(key);
  return Fields(value.is_null() ? empty : value, path_of(key));
}

std::vector<Fields> Fields::objects(std::string_view key) {
  const Json& value = any(key);
  if (!value.is_null() && !value.is_array()) refuse(key, "must be a list");
  std::vector<Fields> items;
  for (const Json& item : value) items.emplace_back(item, fmt::format("{}[{}]", path_of(key), items.size()));
  return items;
}

void Fields::ignore(std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) read_.emplace(key);
}

void Fields::only(std::string_view key, const Json& neutral) {
  const Json& value = any(key);
  if (!value.is_null() && value != neutral) refuse(key, "is supported only as " + dump(neutral), "unsupported_value");
}

void Fields::finish() const {
  for (const auto& [key, value] : object_->items()) {
    if (!value.is_null() && !read_.contains(key)) refuse(key, "is not supported", "unsupported_parameter");
  }
}

}  // namespace weft::server
