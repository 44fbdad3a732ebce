#pragma once

#include <optional>

#include "text/codec.h"

namespace weft::text {

/// The codec of an RWKV model. Empty if its files have a tokenizer of the usual kind, for the usual readers.
/// A World model with no vocabulary beside it takes the hub's. Throws Error.
[[nodiscard]] std::optional<Codec> read_rwkv_codec(const formats::Checkpoint& checkpoint);

}  // namespace weft::text
