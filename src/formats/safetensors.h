#pragma once

#include "formats/checkpoint.h"

namespace weft::formats {

/// Reads one safetensors file into `tensors` and `mappings`, under the file's own names. Integer and boolean buffers,
/// such as masks and position ids, are left out; weights of a type that weft does not run throw Error.
[[nodiscard]] Checkpoint read_safetensors(const std::filesystem::path& path);

}  // namespace weft::formats
