// Matrices that stay in their stored format on the GPU.
#pragma once

#include <weft/indexing.h>
#include <weft/weight_format.h>

namespace weft {

namespace array {
struct PackedMatrix;
}

class Weights {
 public:
  explicit Weights(std::shared_ptr<const array::PackedMatrix> matrix) : matrix_(std::move(matrix)) {}

  /// Uploads rows in GGUF's layout. Throws ShapeError unless the bytes are `rows` rows of whole blocks.
  Weights(std::span<const std::byte> bytes, const WeightFormat& format, int64_t rows, int64_t columns);

  [[nodiscard]] int64_t rows() const;
  [[nodiscard]] int64_t columns() const;
  [[nodiscard]] const array::PackedMatrix& matrix() const { return *matrix_; }

 private:
  std::shared_ptr<const array::PackedMatrix> matrix_;
};

/// x [..., columns] times the transpose of the weights, as f32 [..., rows].
[[nodiscard]] Array linear(const Array& x, const Weights& weights);

/// Functions that quantized_matmul() applies in the product's own kernel.
enum class Activation : uint8_t {
  kNone,
  kSquaredRelu,
  kTanh,
  kStableExp,    ///< exp(-exp(x))
  kOppositeExp,  ///< -exp(x)
  kSoftplus,
  kSigmoid,
  kSilu,
};

/// The activation of linear(), in x's type if that is a float.
[[nodiscard]] Array quantized_matmul(const Array& x, const Weights& weights, Activation activation = Activation::kNone);

/// Encodes a matrix: on the GPU as nf4, sf4, fp4 or int8, and on the host as GGUF's formats. Throws Error for a value
/// that the format cannot hold.
[[nodiscard]] Weights quantize(const Array& matrix, const WeightFormat& format);

/// As nf4 with 16 levels of the caller's own, in any order. They are fractions of each block's largest magnitude.
[[nodiscard]] Weights quantize(const Array& matrix, std::span<const float> code_book);

/// The weights as f32 [rows, columns].
[[nodiscard]] Array dequantize(const Weights& weights);

/// Those rows of the weights, as f32 [..., columns].
[[nodiscard]] Array take(const Weights& weights, const Array& indices, Bounds bounds = Bounds::kRaise);

}  // namespace weft
