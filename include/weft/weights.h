// Matrices that stay in their stored format on the GPU.
#pragma once

#include <weft/array.h>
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

/// The weights as f32 [rows, columns].
[[nodiscard]] Array dequantize(const Weights& weights);

/// Those rows of the weights, as f32 [..., columns]. An index outside them takes the nearest row.
[[nodiscard]] Array take(const Weights& weights, const Array& indices);

}  // namespace weft
