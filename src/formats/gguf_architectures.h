#pragma once

#include "formats/checkpoint.h"

namespace weft::formats {

/// Fills in `config` from GGUF's keys, and gives the tensors Hugging Face's names. An architecture that is not in the
/// tables gets only its "model_type", and keeps its names. Throws Error for a missing or senseless setting.
void translate_gguf(Checkpoint& checkpoint);

/// The same for a LoRA adapter, to the form that open_adapter() describes.
void translate_gguf_adapter(Checkpoint& adapter);

/// The other way, as far as the tables go: the tensors under GGUF's names but in their own layout, and `gguf_metadata`
/// with the keys that are plain copies of settings. `config` has only what the architecture's name implies.
[[nodiscard]] Checkpoint with_gguf_names(const Checkpoint& model);

}  // namespace weft::formats
