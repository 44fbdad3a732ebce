#pragma once

#include "formats/checkpoint.h"

namespace weft::formats {

/// Fills in `config` from GGUF's keys, and gives the tensors Hugging Face's names. An architecture that is not in the
/// tables gets only its "model_type", and keeps its names. Throws Error for a missing or senseless setting.
void translate_gguf(Checkpoint& checkpoint);

}  // namespace weft::formats
