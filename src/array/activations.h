// The activations that both the layers of models and quantized_matmul() use.
#pragma once

#include <weft/elementwise.h>

namespace weft::array {

/// 1 + exp(-x). The bound keeps it finite, and moves no quotient by more than 1e-34 of its numerator.
inline Array logistic_divisor(const Array& x) { return 1 + exp(minimum(-x, 80)); }

inline Array sigmoid(const Array& x) { return 1 / logistic_divisor(x); }
inline Array silu(const Array& x) { return x / logistic_divisor(x); }

}  // namespace weft::array
