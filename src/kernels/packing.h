// The GPU's layout for a matrix of weights.
//
// A unit is 32 neighbours in a row, and a tile is 8 rows. A tile holds up to four planes: codes, their high bits, each
// unit's scales, and a header for each block of units. In every plane the 8 rows' entries lie side by side, so that
// neighbouring threads, each with a row of its own, read neighbouring bytes. The planes hold what GGUF's blocks do.
// Formats of under 4 bits a weight have only high bits. A format's table (code_tables.h) comes before the first tile.
#pragma once

#include <cstddef>
#include <span>

#include "graph/node.h"
#include "kernels/preprocessor.h"

namespace weft::kernels {

inline constexpr int64_t kUnitWeights = 32;
inline constexpr int64_t kTileRows = 8;

/// Whether the weights are small integers times a scale, and so can go through the integer dot product.
[[nodiscard]] bool has_integer_codes(const WeightFormat& format);

/// Bytes of a tile whose rows have `columns` weights, a whole number of units and of the format's blocks.
[[nodiscard]] int64_t tile_bytes(const WeightFormat& format, int64_t columns);

/// Writes one row, given in GGUF's layout, into its place in a tile.
void pack_row(const WeightFormat& format, std::span<const std::byte> row, int64_t row_in_tile,
              std::span<std::byte> tile);

/// What wgsl/parts/weights.wgsl needs to read a packed matrix from a binding. Its functions start with `name`.
[[nodiscard]] Values weight_values(const graph::Packing& packing, const std::string& name, const std::string& binding);

}  // namespace weft::kernels
