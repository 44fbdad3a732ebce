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
      {"q2_k", 10, 256, 84},
      {"q3_k", 11, 256, 110},
      {"iq1_s", 19, 256, 50},
      {"iq1_m", 29, 256, 56},
      {"iq2_xxs", 16, 256, 66},
      {"iq2_xs", 17, 256, 74},
      {"iq2_s", 22, 256, 82},
      {"iq3_xxs", 18, 256, 98},
      {"iq3_s", 21, 256, 110},
      {"iq4_nl", 20, 32, 18},
      {"iq4_xs", 23, 256, 136},
      {"mxfp4", 39, 32, 17},
      {"nf4", WeightFormat::kNotInGguf, 64, 36},
      {"sf4", WeightFormat::kNotInGguf, 64, 36},
      {"fp4", WeightFormat::kNotInGguf, 64, 36},
      {"int8", WeightFormat::kNotInGguf, 128, 132},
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
