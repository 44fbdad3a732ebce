// The 4-bit checkpoints of bitsandbytes.
#pragma once

#include "formats/checkpoint.h"

namespace weft::formats {

/// Replaces each packed weight and its companions by one matrix, as NF4 or FP4 where its rows are whole blocks of
/// those, and otherwise as F32. Throws Error for a broken one, and for raw bytes that belong to none.
void unpack_bitsandbytes(std::map<std::string, StoredTensor>& tensors);

}  // namespace weft::formats
