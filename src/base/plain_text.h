// Text as editors and shells save it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace weft {

void append_utf8(std::string& text, uint32_t letter);

/// The text with no byte-order mark. If the mark is UTF-16's or UTF-32's, it is converted to UTF-8 in `storage`.
/// Throws Error for either of those without its mark, or cut inside a character.
[[nodiscard]] std::string_view as_utf8(std::string_view saved, std::string& storage);

/// The same, with line feeds for line ends. A lone carriage return is one only in a text that has no line feed.
[[nodiscard]] std::string plain_text(std::string_view saved);

}  // namespace weft
