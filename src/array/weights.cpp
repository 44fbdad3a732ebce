#include <weft/ops.h>

#include "array/activations.h"
#include "array/checks.h"
#include "array/indices.h"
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
  if (x.dtype() > DType::kFloat32) array::refuse("a product with weights", x.dtype());
  Shape shape = x.shape();
  shape.back() = weights.rows();
  array::check_shape(shape);
  if (x.size() == 0) return full(shape, 0);

  const std::vector<Part>& parts = weights.matrix().parts;
  const int64_t rows = x.size() / weights.columns();
  const DType dtype = x.dtype() == DType::kFloat16 ? DType::kFloat16 : DType::kFloat32;
  const Array padding = full({rows, parts[0].packing.columns - weights.columns()}, 0, dtype);
  const Array padded = concat({reshape(astype(x, dtype), {rows, -1}), padding}, 1);
  std::vector<Array> products;
  products.reserve(parts.size());
  for (const auto& [words, packing] : parts) {
    products.emplace_back(
        graph::make_node(graph::Matmul{packing}, DType::kFloat32, {rows, packing.rows}, {padded.node(), words}));
  }
  return reshape(slice(concat(products, 1), 1, 0, weights.rows()), shape);
}

Array quantized_matmul(const Array& x, const Weights& weights, Activation activation) {
  const Array y = linear(x, weights);
  const auto activated = [&] {
    switch (activation) {
      case Activation::kSquaredRelu:
        return square(maximum(y, 0));
      case Activation::kTanh:
        return tanh(y);
      case Activation::kStableExp:
        return exp(-exp(y));
      case Activation::kOppositeExp:
        return -exp(y);
      case Activation::kSoftplus:
        return logaddexp(y, 0);
      case Activation::kSigmoid:
        return array::sigmoid(y);
      case Activation::kSilu:
        return array::silu(y);
      case Activation::kNone:
        break;
    }
    return Array(y);
  };
  return astype(activated(), is_float(x.dtype()) ? x.dtype() : DType::kFloat32);
}

Array dequantize(const Weights& weights) {
  std::vector<Array> parts;
  for (const Part& part : weights.matrix().parts) parts.push_back(decode(part, weights.columns()));
  return slice(concat(parts, 0), 0, 0, weights.rows());
}

Array take(const Weights& weights, const Array& ids, Bounds bounds) {
  const Array indices = array::checked_indices(ids, weights.rows(), bounds);
  Shape beside_rows = indices.shape();
  beside_rows.push_back(1);
  std::optional<Array> result;
  int64_t first = 0;
  for (const Part& part : weights.matrix().parts) {
    const Array table =
        slice(decode(part, weights.columns()), 0, 0, std::min(part.packing.rows, weights.rows() - first));
    result = result ? where(less(reshape(indices, beside_rows), first), *result, array::gather(table, indices - first))
                    : array::gather(table, indices);
    first += part.packing.rows;
  }
  return *result;
}

}  // namespace weft
