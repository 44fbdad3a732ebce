#include "nn/layers.h"

#include "base/fail.h"

namespace weft::nn {

ActivationFunction activation_named(std::string_view name) {
  if (name == "silu" || name == "swish") return silu;
  if (name == "relu") return relu;
  if (name == "gelu") return gelu;
  if (name == "gelu_new" || name == "gelu_pytorch_tanh") return gelu_tanh;
  fail("the activation '{}' is not supported", name);
}

}  // namespace weft::nn
