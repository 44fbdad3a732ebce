#pragma once

#include "formats/quantization_mix.h"

namespace weft::formats {

/// GGUF's keys by name, each as a file stores it: the name, the type and the value.
using StoredKeys = std::map<std::string, std::string>;

/// Whole numbers become u32, or i32 in a list, and other numbers f32.
[[nodiscard]] StoredKeys stored_keys(const nlohmann::json& metadata);

/// Writes one file, with the float matrices of `model`, which has GGUF's names, quantised on the way. `target` appears
/// only when it is whole. Memory holds a few megabytes of weights at a time. Throws Error.
void write_gguf(const Checkpoint& model, StoredKeys keys, const QuantizationMix& mix,
                const std::filesystem::path& target);

}  // namespace weft::formats
