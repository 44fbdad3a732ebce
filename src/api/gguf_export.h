#pragma once

#include "formats/quantization_mix.h"

namespace weft::api {

/// Writes the model at `source`, a GGUF file or a folder of float weights, as a quantised GGUF file. It needs no GPU.
/// Throws Error, and leaves `target` as it was, for a model that GGUF cannot express.
void export_gguf(const std::filesystem::path& source, const formats::QuantizationMix& mix,
                 const std::filesystem::path& target);

}  // namespace weft::api
