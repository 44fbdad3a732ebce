// The GGUF container, versions 2 and 3.
#pragma once

#include "formats/checkpoint.h"

namespace weft::formats {

/// Reads a GGUF file, with its sibling shards if it is split. Tensors keep GGUF's names, and `config` stays null.
[[nodiscard]] Checkpoint read_gguf(const std::filesystem::path& path);

}  // namespace weft::formats
