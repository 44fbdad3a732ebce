// A state dict as torch.save writes it, in the zip form or the one from before PyTorch 1.6.
#pragma once

#include "formats/checkpoint.h"

namespace weft::formats {

/// Tensors keep their names, and `config` stays null. The file's pickle is read as data, and never executed.
[[nodiscard]] Checkpoint read_pytorch(const std::filesystem::path& path);

}  // namespace weft::formats
