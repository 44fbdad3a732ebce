// Arrays made from a rule. They take no memory until they are evaluated.
#pragma once

#include <weft/arguments.h>

namespace weft {

[[nodiscard]] Array full(Shape shape, Scalar value, DType dtype = DType::kFloat32);
/// 0, 1, … up to `count`, as int32.
[[nodiscard]] Array arange(int64_t count);
[[nodiscard]] Array arange(Scalar start, Scalar stop, Scalar step, DType dtype);
[[nodiscard]] Array linspace(Scalar start, Scalar stop, int64_t count, DType dtype = DType::kFloat32,
                             bool endpoint = true);

/// `diagonal` counts upward from the main one.
[[nodiscard]] Array eye(int64_t rows, int64_t columns, int64_t diagonal = 0, DType dtype = DType::kFloat32);
[[nodiscard]] Array tril(const Array& x, int64_t diagonal = 0);
[[nodiscard]] Array triu(const Array& x, int64_t diagonal = 0);

}  // namespace weft
