// Strings in and out of the Rust bridge.
#pragma once

#include <weft_text_bridge.h>

#include <string>
#include <string_view>

#include "base/fail.h"

namespace weft::text {

inline WeftBytes lend(std::string_view text) { return {text.data(), text.size()}; }

inline WeftSink sink_into(std::string& target) {
  const auto write = [](void* string, WeftBytes bytes) noexcept {
    static_cast<std::string*>(string)->assign(bytes.data, bytes.size);
  };
  return {write, &target};
}

/// Returns what `function` writes to its sink. If it fails, throws Error with the cause after `failure`.
template <class Function, class... Args>
std::string call_bridge(std::string_view failure, Function function, Args... args) {
  std::string result;
  if (!function(args..., sink_into(result))) fail("{}: {}", failure, result);
  return result;
}

}  // namespace weft::text
