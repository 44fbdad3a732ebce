// What src/engine.ts may ask of the engine. Arguments and results are JSON, with any bulk data beside them.
#pragma once

#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <vector>

#include "base/fail.h"

namespace weft::web {

using nlohmann::json;

using Call = std::function<json(const json& arguments)>;
using Calls = std::map<std::string, Call, std::less<>>;

/// The bulk data that came with the running call, and what goes back with its result.
inline std::span<const std::byte> bytes_in;
inline std::vector<std::byte> bytes_out;

/// One of the user's options. Throws Error, with its name, for a value of another type.
template <class T>
[[nodiscard]] T option(const json& given, const char* name, T fallback) {
  const json value = given.value(name, json());
  try {
    if (value.is_null()) return fallback;
    if (!std::integral<T> || !value.is_number_float()) return value.get<T>();
  } catch (const json::type_error&) {  // NOLINT(bugprone-empty-catch): it fails below.
  }
  fail("{} cannot be {}", name, value.contains("float") ? value["float"].get<std::string>() : value.dump());
}

void add_array_calls(Calls& calls);
void add_loading_calls(Calls& calls);
void add_model_calls(Calls& calls);

}  // namespace weft::web
