// A long list of strings in GGUF's keys, such as a vocabulary, stays as the file stores it: a binary value with each
// string after its 64-bit length. A JSON node for each would take five times the memory.
#pragma once

#include <cstring>
#include <nlohmann/json.hpp>
#include <string_view>

namespace weft::formats {

inline constexpr uint64_t kLongestPlainTextList = 1024;

/// Calls `take` with each string of a list in either form. Returns false, having called nothing, for any other value.
bool for_each_text(const nlohmann::json& list, const auto& take) {
  if (list.is_binary()) {
    const std::vector<uint8_t>& stored = list.get_binary();
    for (uint64_t at = 0, size = 0; at < stored.size(); at += sizeof size + size) {
      std::memcpy(&size, &stored[at], sizeof size);
      take(std::string_view(reinterpret_cast<const char*>(&stored[at]) + sizeof size, size));
    }
    return true;
  }
  if (!list.is_array() || !std::ranges::all_of(list, &nlohmann::json::is_string)) return false;
  for (const nlohmann::json& item : list) take(std::string_view(item.get_ref<const std::string&>()));
  return true;
}

}  // namespace weft::formats
