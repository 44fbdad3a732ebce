// JSON from clients, and to them.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "server/api_error.h"

namespace weft::server {

using Json = nlohmann::ordered_json;

/// Nesting and the size of objects are checked before any value is built. Errors start with `what`.
[[nodiscard]] Json parse_json(std::string_view text, std::string_view what);

/// Bytes that are not UTF-8 become U+FFFD.
[[nodiscard]] std::string dump(const Json& value);

/// `value[key]`, or null if `value` is not an object or lacks the key.
[[nodiscard]] const Json& member(const Json& value, std::string_view key);

/// OpenAI's shape: {"error": {"message": ...}}.
[[nodiscard]] Json error_body(const ApiError& error);

/// Reads an object of a request. Null counts as absent. A wrong value throws ApiError, which names its path.
class Fields {
 public:
  /// The object must outlive this.
  explicit Fields(const Json& object, std::string path = "");

  [[nodiscard]] const Json& any(std::string_view key);
  [[nodiscard]] std::optional<double> number(std::string_view key, double least, double most);
  [[nodiscard]] std::optional<int64_t> integer(std::string_view key, int64_t least, int64_t most);
  [[nodiscard]] std::optional<bool> flag(std::string_view key);
  [[nodiscard]] std::optional<std::string> text(std::string_view key);
  [[nodiscard]] std::string required_text(std::string_view key);
  /// One of these words. The first stands in for an absent one.
  std::string word(std::string_view key, std::initializer_list<std::string_view> words);
  /// One string or a list of them.
  [[nodiscard]] std::vector<std::string> texts(std::string_view key);
  /// An absent object reads as an empty one.
  [[nodiscard]] Fields object(std::string_view key);
  [[nodiscard]] std::vector<Fields> objects(std::string_view key);

  /// For fields that do not change the result.
  void ignore(std::initializer_list<std::string_view> keys);
  /// For a field that is supported only at the value with which it does nothing.
  void only(std::string_view key, const Json& neutral);
  /// Refuses any field that has not been read.
  void finish() const;
  [[noreturn]] void refuse(std::string_view key, std::string_view why, std::string code = "invalid_value") const;

  [[nodiscard]] const Json& whole() const { return *object_; }

 private:
  [[nodiscard]] std::string path_of(std::string_view key) const;

  const Json* object_;
  std::string path_;
  std::set<std::string, std::less<>> read_;
};

}  // namespace weft::server
