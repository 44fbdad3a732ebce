// Converts stored weights between formats, on the way to the GPU.
#pragma once

#include <weft/weight_format.h>

#include <cstddef>
#include <span>

namespace weft {

/// Reads `values.size()` weights of a format that is not quantised. `bytes` may be unaligned.
void widen(const WeightFormat& format, std::span<const std::byte> bytes, std::span<float> values);

/// Writes `values`, a whole number of blocks, in GGUF's layout of any format. Throws Error for a value that is not
/// finite, or too large for the format.
void encode(const WeightFormat& format, std::span<const float> values, std::span<std::byte> bytes);

}  // namespace weft
