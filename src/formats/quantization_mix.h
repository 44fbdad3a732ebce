// Which format each tensor of a quantised GGUF file gets. The names and the choices are those of llama-quantize.
#pragma once

#include "formats/checkpoint.h"

namespace weft::formats {

struct QuantizationMix {
  std::string_view name;
  std::string_view format;  ///< Of most matrices.
  uint32_t file_type;       ///< For "general.file_type".

  /// For a tensor of `model`, which has GGUF's names.
  [[nodiscard]] const WeightFormat& format_of(const std::string& tensor, const Checkpoint& model) const;
};

/// The mix of this name, in any letter case. Throws Error, with the known names, for any other.
[[nodiscard]] const QuantizationMix& quantization_mix(std::string_view name);

}  // namespace weft::formats
