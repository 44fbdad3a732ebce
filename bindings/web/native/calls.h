// What src/engine.ts may ask of the engine. Arguments and results are JSON, with any bulk data beside them.
#pragma once

#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <vector>

namespace weft::web {

using nlohmann::json;

using Call = std::function<json(const json& arguments)>;
using Calls = std::map<std::string, Call, std::less<>>;

/// The bulk data that came with the running call, and what goes back with its result.
inline std::span<const std::byte> bytes_in;
inline std::vector<std::byte> bytes_out;

void add_array_calls(Calls& calls);
void add_loading_calls(Calls& calls);
void add_model_calls(Calls& calls);

}  // namespace weft::web
