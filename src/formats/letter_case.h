#pragma once

#include <string>
#include <string_view>

namespace weft::formats {

/// Changes ASCII letters only, whatever the locale.
[[nodiscard]] inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return lower;
}

}  // namespace weft::formats
