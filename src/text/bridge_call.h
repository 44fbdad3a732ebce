// Strings in and out of the Rust bridge.
#pragma once

#include <weft_text_bridge.h>

#include <memory>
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

inline constexpr std::string_view kUnreadableTokenizer = "cannot read the tokenizer";

using TokenizerHandle = std::shared_ptr<WeftTokenizer>;

/// Reads a tokenizer.json of version 2.0. Throws Error.
inline TokenizerHandle open_tokenizer(std::string_view json) {
  std::string error;
  TokenizerHandle handle(weft_tokenizer_new(lend(json), sink_into(error)), weft_tokenizer_free);
  if (!handle) fail("{}: {}", kUnreadableTokenizer, error);
  return handle;
}

}  // namespace weft::text
