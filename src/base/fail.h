#pragma once

#include <fmt/format.h>
#include <weft/error.h>

namespace weft {

/// Throws an error with a formatted message.
template <class E = Error, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw E(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace weft
