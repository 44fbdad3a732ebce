#pragma once

#include "formats/checkpoint.h"

namespace weft::api {

/// An RWKV model in the form of formats/rwkv.h, under GGUF's names and keys. Throws Error if GGUF cannot hold it.
[[nodiscard]] formats::Checkpoint rwkv_as_gguf(const formats::Checkpoint& model);

}  // namespace weft::api
