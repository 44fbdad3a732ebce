// Results go to stdout, and everything else to stderr.
#pragma once

#include <cstdint>
#include <cstdio>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace weft::cli {

/// Makes the standard streams carry UTF-8 as it is, where the system would otherwise convert it.
void open_console();

[[nodiscard]] bool is_terminal(std::FILE* stream);

/// Writes to stdout at once. Throws Error if that fails.
void print(std::string_view text);

/// Prints the value as one line.
void print_json(const nlohmann::ordered_json& value);

/// Writes "weft: message" to stderr as one line.
void note(std::string_view message) noexcept;

/// The whole of a file, or of stdin for "-", as plain_text() gives it. Throws Error.
[[nodiscard]] std::string read_text(const std::string& path);

/// Such as "1.5 GiB".
[[nodiscard]] std::string format_bytes(uint64_t bytes);

}  // namespace weft::cli
