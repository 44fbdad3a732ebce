// The encodings in which weights are stored. Byte layouts are those of GGUF, for the formats that it has.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace weft {

/// A row of weights is a whole number of blocks.
struct WeightFormat {
  static constexpr uint32_t kNotInGguf = UINT32_MAX;

  std::string_view name;  ///< Lower case, such as "q4_k".
  uint32_t ggml_type;
  int64_t block_weights;
  int64_t block_bytes;

  [[nodiscard]] bool quantized() const { return block_weights > 1; }
};

/// Every format that weft runs. Formats are compared by address.
[[nodiscard]] std::span<const WeightFormat> weight_formats();

/// The format of this name, in any letter case. Throws Error, with the known names, for any other.
[[nodiscard]] const WeightFormat& weight_format(std::string_view name);

}  // namespace weft
