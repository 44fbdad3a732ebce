#include <weft/ops.h>

#include "array/checks.h"
#include "array/weight_upload.h"

namespace weft {
namespace {

using Part = array::PackedMatrix::Part;

Weights upload(std::span<const std::byte> bytes, const WeightFormat& format, int64_t rows, int64_t columns) {
  const int64_t row_bytes = columns / format.block_weights * format.block_bytes;
  if (std::ssize(bytes) != rows * row_bytes) {
    fail<ShapeError>("{} bytes are not {} rows of {} {} weights", bytes.size(), rows, columns, format.name);
  }
  array::WeightUpload upload;
  Weights weights =
      upload.add(format, rows, columns, [&](int64_t row, auto&) { return bytes.subspan(row * row_bytes, row_bytes); });
  upload.finish();
  return weights;
}

Array decode(const Part& part, int64_t columns) {
  const Shape shape{part.packing.rows, part.packing.columns};
  return slice(Array(graph::make_node(graph::Decode{part.packing}, DType::kFloat32, shape, {part.words})), 1, 0,
               columns);
}

}  // namespace

Weights::Weights(std::span<const std::byte> bytes, const WeightFormat& format, int64_t rows, int64_t columns)
    : Weights(upload(bytes, format, rows, columns)) {}

int64_t Weights::rows() const { return matrix_->rows; }
int64_t Weights::columns() const { return matrix_->columns; }

Array linear(const Array& x, const Weights& weights) {
  if (x.shape(-1) != weights.columns()) {
    fail<ShapeError>("cannot multiply {} by the transpose of [{}, {}]", x.shape(), weights.rows(), weights.columns());
  }
  Shape shape = x.shape();
  shape.back() = weights.rows();
  array::check_shape(shape);
  if (x.size() == 0) return full(shape, 0);

  const std::vector<Part>& parts = weights.matrix().parts;
  const int64_t rows = x.size() / weights.columns();
  const Array padding = full({rows, parts[0].packing.columns - weights.columns()}, 0, x.dtype());
  const Array padded = concat({reshape(x, {rows, -1}), padding}, 1);
  std::vector<Array> products;
  products.reserve(parts.size());
  for (const auto& [words, packing] : parts) {
    products.emplace_back(
        graph::make_node(graph::Matmul{packing}, DType::kFloat32, {rows, packing.rows}, {padded.node(), words}));
  }
  return reshape(slice(concat(products, 1), 1, 0, weights.rows()), shape);
}

Array dequantize(const Weights& weights) {
  std::vector<Array> parts;
  for (const Part& part : weights.matrix().parts) parts.push_back(decode(part, weights.columns()));
  return slice(concat(parts, 0), 0, 0, weights.rows());
}

Array take(const Weights& weights, const Array& indices) {
  Shape beside_rows = indices.shape();
  beside_rows.push_back(1);
  std::optional<Array> result;
  int64_t first = 0;
  for (const Part& part : weights.matrix().parts) {
    const Array table =
        slice(decode(part, weights.columns()), 0, 0, std::min(part.packing.rows, weights.rows() - first));
    result = result ? where(less(reshape(indices, beside_rows), first), *result, take(table, indices - first))
                    : take(table, indices);
    first += part.packing.rows;
  }
  return *result;
}

}  // namespace weft
