// JSON and text from files and servers that weft does not control.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string_view>

namespace weft::formats {

/// What becomes of a key that the outermost object repeats.
enum class RepeatedKeys { kLastWins, kRefuse };

/// Accepts what as_utf8() does, and Python's `Infinity` (as the largest double) and `NaN` (as null). Size and nesting
/// are checked before any value is built. Throws Error.
[[nodiscard]] nlohmann::json parse_json(std::string_view text, RepeatedKeys repeated = RepeatedKeys::kLastWins);

/// Reads a file that holds one JSON object. Throws Error, naming the file.
[[nodiscard]] nlohmann::json read_json_object(const std::filesystem::path& path);

/// The same, or an empty object if there is no such file.
[[nodiscard]] nlohmann::json read_json_if_present(const std::filesystem::path& path);

/// A file's text, as plain_text() gives it. Throws Error, naming the file.
[[nodiscard]] std::string read_text_file(const std::filesystem::path& path);

/// `value[key]`, or null if `value` is not an object or lacks the key.
[[nodiscard]] const nlohmann::json& member(const nlohmann::json& value, std::string_view key);

}  // namespace weft::formats
