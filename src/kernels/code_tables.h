// The tables in which some formats look their codes up. A table lies before the first tile, in the matrix's own buffer.
#pragma once

#include <weft/weight_format.h>

#include <cstddef>
#include <span>

namespace weft::kernels {

/// A multiple of 16 bytes. Empty for a format that has no table.
[[nodiscard]] std::span<const std::byte> code_table(const WeightFormat& format);

}  // namespace weft::kernels
