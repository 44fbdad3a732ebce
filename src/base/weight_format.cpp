#include <fmt/ranges.h>
#include <weft/weight_format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <vector>

#include "base/fail.h"

namespace weft {

std::span<const WeightFormat> weight_formats() {
  static constexpr auto kFormats = std::to_array<WeightFormat>({
      {"f32", 0, 1, 4},
      {"f16", 1, 1, 2},
      {"bf16", 30, 1, 2},
      {"q4_0", 2, 32, 18},
      {"q4_1", 3, 32, 20},
      {"q5_0", 6, 32, 22},
      {"q5_1", 7, 32, 24},
      {"q8_0", 8, 32, 34},
      {"q4_k", 12, 256, 144},
      {"q5_k", 13, 256, 176},
      {"q6_k", 14, 256, 210},
  });
  return kFormats;
}

const WeightFormat& weight_format(std::string_view name) {
  const auto same_letter = [](unsigned char given, char known) { return std::tolower(given) == known; };
  std::vector<std::string_view> known;
  for (const WeightFormat& format : weight_formats()) {
    if (std::ranges::equal(name, format.name, same_letter)) return format;
    known.push_back(format.name);
  }
  fail("unknown weight format '{}'; the formats are {}", name, fmt::join(known, ", "));
}

}  // namespace weft
