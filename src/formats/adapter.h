// LoRA adapters, from PEFT or as GGUF.
#pragma once

#include "formats/checkpoint.h"

namespace weft::formats {

/// Opens a PEFT folder, one of its files, or a GGUF adapter. The layer "X" of a model gets the tensors
/// "X.lora_A.weight" [rank, in] and "X.lora_B.weight" [out, rank]. `config` has "rope_interleaved", and may have
/// "lora_alpha" and "use_rslora". Throws Error for what plain LoRA cannot express.
[[nodiscard]] Checkpoint open_adapter(const std::filesystem::path& path);

}  // namespace weft::formats
