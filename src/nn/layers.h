#pragma once

#include <weft/ops.h>
#include <weft/weights.h>

namespace weft::nn {

struct Linear {
  Weights weights;
  std::optional<Array> bias;

  Array operator()(const Array& x) const { return bias ? linear(x, weights) + *bias : linear(x, weights); }
};

struct RmsNorm {
  Array weight;
  double epsilon;

  Array operator()(const Array& x) const { return x * weight * rsqrt(mean(x * x, -1) + epsilon); }
};

struct LayerNorm {
  Array weight, bias;
  double epsilon;

  Array operator()(const Array& x) const { return RmsNorm{weight, epsilon}(x - mean(x, -1)) + bias; }
};

/// The bound keeps exp finite, and moves no result by more than 1e-34 of x.
inline Array silu(const Array& x) { return x / (1 + exp(minimum(-x, 80))); }

/// GELU as GPT-2 approximates it.
inline Array gelu_tanh(const Array& x) { return 0.5 * x * (1 + tanh(0.7978845608028654 * x * (1 + 0.044715 * x * x))); }

/// [rows, heads * dim] to [rows, heads, dim], and back.
inline Array split_heads(const Array& x, int64_t dim) { return reshape(x, {x.shape(0), -1, dim}); }
inline Array merge_heads(const Array& x) { return reshape(x, {x.shape(0), -1}); }

}  // namespace weft::nn
