#include "array/weight_upload.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <map>
#include <utility>

#include "array/program.h"
#include "base/background.h"
#include "base/fail.h"
#include "base/numbers.h"
#include "gpu/upload_pieces.h"
#include "kernels/code_tables.h"
#include "kernels/packing.h"

namespace weft::array {
namespace {

using kernels::kTileRows;

constexpr int64_t kPieceBytes = int64_t{2} << 20;
/// These take too little staging memory to be worth a wait.
constexpr size_t kFewPieces = 4;
/// Repacked at once, and still in a core's cache when they are sent.
constexpr int64_t kRepackBytes = int64_t{128} << 10;

/// The largest magnitude among f32 or bf16 weights, whose top 16 bits are alike. Low bits of f32 are left out.
float largest_float(std::span<const std::byte> weights, int64_t weight_bytes) {
  const uint32_t low_mask = weight_bytes == 2 ? 0x7fff : 0;
  int32_t largest = 0;
  for (size_t at = 0; at < weights.size(); at += 4) {
    uint32_t word = 0;
    std::memcpy(&word, &weights[at], 4);
    largest = std::max({largest, static_cast<int32_t>(word >> 16 & 0x7fff), static_cast<int32_t>(word & low_mask)});
  }
  return std::bit_cast<float>(std::min(largest, 0x7f80) << 16);
}

/// A bound on a row's magnitudes, in the formats whose scales are not f16. 0 in the others.
float largest_of(const WeightFormat& format, std::span<const std::byte> row) {
  if (format.name == "f32" || format.name == "bf16") return largest_float(row, format.block_bytes);
  const bool exponents = format.name == "mxfp4";
  if (!exponents && (!format.quantized() || kernels::has_integer_codes(format))) return 0;
  float largest = 0;
  for (size_t at = 0; at < row.size(); at += format.block_bytes) {
    largest = std::max(largest, exponents ? std::ldexp(6.0F, std::to_integer<int>(row[at]) - 127)
                                          : largest_float(row.subspan(at, 4), 4));
  }
  return largest;
}

}  // namespace

int64_t part_tiles(const WeightFormat& format, int64_t rows, int64_t columns, int64_t experts) {
  if (rows < 1 || columns < 1 || columns % format.block_weights != 0) {
    fail<ShapeError>("a {} matrix cannot have {} rows of {} weights", format.name, rows, columns);
  }
  const int64_t padded_columns = round_up(columns, kernels::kUnitWeights);
  const int64_t room = gpu::capabilities().max_binding_bytes - std::ssize(kernels::code_table(format));
  const int64_t most =
      std::min(room / kernels::tile_bytes(format, padded_columns) / experts, INT32_MAX / kTileRows / padded_columns);
  const int64_t tiles = ceil_div(rows, kTileRows);
  return ceil_div(tiles, ceil_div(tiles, std::max<int64_t>(most, 1)));
}

Weights WeightUpload::add(const WeightFormat& format, int64_t rows, int64_t columns, RowSource source,
                          int64_t experts) {
  const int64_t most_tiles = part_tiles(format, rows, columns, experts);
  const auto matrix = std::make_shared<PackedMatrix>(rows, columns);
  const auto shared_source = std::make_shared<RowSource>(std::move(source));
  const int64_t padded_columns = round_up(columns, kernels::kUnitWeights);
  const int64_t tile_bytes = kernels::tile_bytes(format, padded_columns);
  const int64_t tiles = ceil_div(rows, kTileRows);
  const int64_t table_bytes = std::ssize(kernels::code_table(format));
  const int64_t piece_tiles = std::max<int64_t>(kPieceBytes / tile_bytes, 1);
  for (int64_t first = 0; first < tiles; first += most_tiles) {
    const int64_t count = std::min(most_tiles, tiles - first);
    for (int64_t expert = 0; expert < experts; ++expert) {
      for (int64_t tile = 0; tile < count; tile += piece_tiles) {
        pieces_.push_back({matrix, shared_source, matrix->parts.size(), expert, (first + tile) * kTileRows,
                           expert * count + tile, std::min(piece_tiles, count - tile)});
      }
    }
    const Array words = array::source(std::make_shared<compile::Storage>(), DType::kUint32,
                                      {(table_bytes + experts * count * tile_bytes) / 4});
    unallocated_.push_back(words);
    matrix->parts.push_back(
        {words.node(), {.format = &format, .rows = count * kTileRows, .columns = padded_columns, .experts = experts}});
  }
  return Weights(matrix);
}

void WeightUpload::send(Piece& piece) {
  const auto& [words, packing] = piece.matrix->parts[piece.part];
  const WeightFormat& format = *packing.format;
  const int64_t tile_bytes = kernels::tile_bytes(format, packing.columns);
  const size_t row_bytes = packing.columns / format.block_weights * format.block_bytes;
  const gpu::Buffer& buffer = *words->as<graph::Source>().storage->buffer;
  const std::span<const std::byte> table = kernels::code_table(format);
  if (piece.first_tile == 0 && !table.empty()) gpu::upload(buffer, 0, table);

  thread_local std::vector<std::byte> tiles, scratch, padded;
  int64_t done = 0;
  gpu::upload_pieces(buffer, std::ssize(table) + piece.first_tile * tile_bytes, [&] {
    const int64_t count = std::min(piece.tiles - done, ceil_div(kRepackBytes, tile_bytes));
    const int64_t first_row = piece.first_row + std::exchange(done, done + count) * kTileRows;
    if (count > 0) tiles.resize(count * tile_bytes);
    for (int64_t i = 0; i < count * kTileRows; ++i) {
      std::span<const std::byte> row;
      if (first_row + i < piece.matrix->rows)
        row = (*piece.source)(piece.expert * piece.matrix->rows + first_row + i, scratch);
      if (row.size() < row_bytes) {
        padded.assign(row.begin(), row.end());
        padded.resize(row_bytes);
        row = padded;
      }
      piece.largest = std::max(piece.largest, largest_of(format, row));
      kernels::pack_row(format, row, i % kTileRows, std::span(tiles).subspan(i / kTileRows * tile_bytes, tile_bytes));
    }
    return std::span(tiles).first(count * tile_bytes);
  });
}

void WeightUpload::allocate() {
  std::vector<int64_t> sizes(unallocated_.size());
  std::ranges::transform(unallocated_, sizes.begin(), [](const Array& words) { return words.node()->bytes(); });
  const std::vector<gpu::BufferPtr> buffers = gpu::allocate_together(sizes);
  for (size_t i = 0; i < buffers.size(); ++i) storage_of(unallocated_[i]).buffer = buffers[i];
  unallocated_.clear();
}

void WeightUpload::note_ranges(std::span<const Piece> pieces) {
  std::map<PackedMatrix*, float> largest;
  for (const Piece& piece : pieces) largest[piece.matrix.get()] = std::max(largest[piece.matrix.get()], piece.largest);
  for (const auto& [matrix, magnitude] : largest) {
    for (PackedMatrix::Part& part : matrix->parts) part.packing.fits_f16 = fits_f16(magnitude);
  }
}

void WeightUpload::finish() {
  allocate();
  const auto pieces = std::make_shared<std::vector<Piece>>(std::exchange(pieces_, {}));
  parallel_for_then(
      std::ssize(*pieces), [pieces](int64_t i) { send((*pieces)[i]); },
      [pieces] {
        note_ranges(*pieces);
        if (pieces->size() > kFewPieces) gpu::end_uploads();
      });
}

}  // namespace weft::array
