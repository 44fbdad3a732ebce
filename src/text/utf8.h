#pragma once

#include <string>
#include <string_view>

namespace weft::text {

/// The bytes, with U+FFFD in place of each sequence that is not UTF-8.
[[nodiscard]] std::string repair_utf8(std::string_view bytes);

/// How many bytes at the end start a character and do not finish it.
[[nodiscard]] size_t unfinished_utf8_bytes(std::string_view bytes);

}  // namespace weft::text
