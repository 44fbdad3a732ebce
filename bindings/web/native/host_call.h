#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace weft::web {

/// Calls the function of this name in src/text-host.ts, with the text and then the arguments. Throws Error if it
/// throws.
std::string call_host(const char* name, std::string_view text,
                      const nlohmann::json& arguments = nlohmann::json::array());

/// For a function whose result is no string.
[[nodiscard]] nlohmann::json call_host_for_json(const char* name, std::string_view text,
                                                const nlohmann::json& arguments = nlohmann::json::array());

/// With U+FFFD for what is not UTF-8.
[[nodiscard]] std::string dump(const nlohmann::json& value);

}  // namespace weft::web
