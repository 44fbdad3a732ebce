#pragma once

#include <weft/ops.h>
#include <weft/weights.h>

#include "array/activations.h"

namespace weft::nn {

/// A LoRA adapter's change to a matrix.
struct LowRank {
  Weights down, up;
  double scale;

  Array operator()(const Array& x) const { return linear(linear(x, down), up) * scale; }
};

struct Linear {
  Weights weights;
  std::optional<Array> bias;
  std::optional<LowRank> adapter;

  Array operator()(const Array& x) const {
    const Array y = bias ? linear(x, weights) + *bias : linear(x, weights);
    return adapter ? y + (*adapter)(x) : y;
  }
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

inline Array relu(const Array& x) { return maximum(x, 0); }

using array::sigmoid;
using array::silu;

/// GELU as GPT-2 approximates it.
inline Array gelu_tanh(const Array& x) { return 0.5 * x * (1 + tanh(0.7978845608028654 * x * (1 + 0.044715 * x * x))); }

/// GELU itself, with formula 7.1.26 of Abramowitz and Stegun for the normal's tail, which errs by under 1e-7.
inline Array gelu(const Array& x) {
  const Array t = 1 / (1 + 0.2316419 * abs(x));
  const Array series =
      t * (0.127414796 + t * (-0.142248368 + t * (0.7107068705 + t * (-0.7265760135 + t * 0.5307027145))));
  return maximum(x, 0) - abs(x) * series * exp(-0.5 * x * x);
}

using ActivationFunction = Array (*)(const Array&);

/// By its name in config.json. Throws Error for one that weft lacks.
[[nodiscard]] ActivationFunction activation_named(std::string_view name);

/// [rows, heads * dim] to [rows, heads, dim], and back.
inline Array split_heads(const Array& x, int64_t dim) { return reshape(x, {x.shape(0), -1, dim}); }
inline Array merge_heads(const Array& x) { return reshape(x, {x.shape(0), -1}); }

}  // namespace weft::nn
