// Encodes matrices. The formats that take each weight's nearest level are array expressions, which end in the layout
// of kernels/packing.h. The others go through the host's encoders, which match other programs' bit for bit.
#include <weft/ops.h>

#include <algorithm>
#include <cmath>

#include "array/checks.h"
#include "array/maps.h"
#include "array/weight_upload.h"
#include "base/code_books.h"
#include "base/encoding.h"
#include "base/numbers.h"
#include "kernels/code_tables.h"
#include "kernels/packing.h"

namespace weft {
namespace {

using graph::Function;
using kernels::kTileRows;

/// A uint32 code for each weight, and a header word for each block.
struct Encoded {
  Array codes, headers;
};

Array reciprocal_or_zero(const Array& x) { return where(x, 1 / x, 0); }

Encoded nearest_in_book(const Array& blocks, const Array& book) {
  const Array order = argsort(book);
  const Array sorted = take(book, order, 0, Bounds::kClip);
  const Array midpoints = (slice(sorted, 0, 0, 15) + slice(sorted, 0, 1, 16)) / 2;
  const Array largest = max(abs(blocks), 1);
  const Array ranks = searchsorted(midpoints, blocks * reciprocal_or_zero(largest));
  return {astype(take(order, ranks, 0, Bounds::kClip), DType::kUint32),
          array::map(Function{"bits"}, DType::kUint32, {largest})};
}

Encoded nearest_of_even_steps(const Array& blocks) {
  const auto rounded = [](const Array& x) { return astype(astype(x, DType::kFloat16), DType::kFloat32); };
  const Array lowest = rounded(min(blocks, 1));
  const Array highest = rounded(max(blocks, 1));
  const Array levels = clip((blocks - lowest) * (255 * reciprocal_or_zero(highest - lowest)) + 0.5, 0, 255);
  return {bitwise_xor(astype(levels, DType::kUint32), 128),
          array::map(Function{"pack_halves"}, DType::kUint32, {lowest, highest})};
}

/// Each tile's words. A unit has two halves of four words, whose bytes are in the order 0, 2, 1, 3. Codes of 4 bits
/// have their second half in the high nibbles of the first.
Array tiles_of(const Encoded& encoded, int64_t tiles, bool nibbles) {
  const Array codes = reshape(encoded.codes, {tiles, kTileRows, -1, 2, 4, 4});
  const Array bytes = sum(bitwise_left_shift(codes, Array(std::vector<uint32_t>{0, 16, 8, 24})), Axes(std::vector{5}));
  const Array words = nibbles ? slice(bytes, 3, 0, 1) + slice(bytes, 3, 1, 2) * 16 : bytes;
  const Array headers = matrix_transpose(reshape(encoded.headers, {tiles, kTileRows, -1}));
  return concat({reshape(permute_dims(words, {0, 2, 3, 1, 4}), {tiles, -1}), reshape(headers, {tiles, -1})}, 1);
}

/// `table` is a code book's bytes. Without one the format is int8. `gain` bounds its levels.
Weights encoded_on_gpu(const Array& matrix, const WeightFormat& format, std::span<const std::byte> table, float gain) {
  const int64_t rows = matrix.shape(0);
  const int64_t columns = matrix.shape(1);
  const int64_t part_rows = array::part_tiles(format, rows, columns, 1) * kTileRows;
  const Array weights = astype(matrix, DType::kFloat32);
  const float largest = max(abs(weights)).to_vector<float>()[0];
  std::vector<std::byte> block(format.block_bytes);
  encode(format, std::vector(format.block_weights, largest), block);  // Throws if the format cannot hold it.

  const auto packed = std::make_shared<array::PackedMatrix>(rows, columns);
  const Shape book_shape{std::ssize(table) / 4};
  for (int64_t first = 0; first < rows; first += part_rows) {
    const Array own = slice(weights, 0, first, std::min(first + part_rows, rows));
    const int64_t padded_rows = round_up(own.shape(0), kTileRows);
    const Array blocks =
        reshape(concat({own, full({padded_rows - own.shape(0), columns}, 0)}, 0), {-1, format.block_weights});
    const Encoded encoded = table.empty() ? nearest_of_even_steps(blocks)
                                          : nearest_in_book(blocks, Array(table, DType::kFloat32, book_shape));
    const Array tiles = reshape(tiles_of(encoded, padded_rows / kTileRows, !table.empty()), {-1});
    const Array words = concat({Array(table, DType::kUint32, book_shape), tiles}, 0);
    eval({&words, 1});
    packed->parts.push_back(
        {words.node(), {&format, padded_rows, columns, table.empty() || array::fits_f16(largest * gain)}});
  }
  return Weights(packed);
}

Weights encoded_on_host(const Array& matrix, const WeightFormat& format) {
  const std::vector<float> values = matrix.to_vector<float>();
  const int64_t columns = matrix.shape(1);
  array::WeightUpload upload;
  Weights weights = upload.add(format, matrix.shape(0), columns, [&](int64_t row, std::vector<std::byte>& bytes) {
    bytes.resize(columns / format.block_weights * format.block_bytes);
    encode(format, std::span(values).subspan(row * columns, columns), bytes);
    return std::span<const std::byte>(bytes);
  });
  upload.finish();
  return weights;
}

void check_matrix(const Array& matrix) {
  if (matrix.ndim() != 2) fail<ShapeError>("only a matrix can be quantised, not the shape {}", matrix.shape());
}

}  // namespace

Weights quantize(const Array& matrix, const WeightFormat& format) {
  check_matrix(matrix);
  const bool has_book = format.quantized() && !kernels::has_integer_codes(format);
  if (!has_book && format.name != "int8") return encoded_on_host(matrix, format);
  return encoded_on_gpu(matrix, format, kernels::code_table(format), 1);
}

Weights quantize(const Array& matrix, std::span<const float> code_book) {
  check_matrix(matrix);
  if (code_book.size() != CodeBook().size() ||
      !std::ranges::all_of(code_book, [](float x) { return std::isfinite(x); }))
    fail<ShapeError>("a code book needs 16 finite levels, not {}", code_book);
  const float gain = std::max(std::ranges::max(code_book), -std::ranges::min(code_book));
  // Kernels may round the levels to f16 before they scale them.
  return encoded_on_gpu(matrix, weight_format("nf4"), std::as_bytes(code_book),
                        array::fits_f16(gain) ? gain : INFINITY);
}

}  // namespace weft
