#include "nn/layers.h"

#include <gmock/gmock.h>

namespace weft::nn {
namespace {

TEST(Activations, TakeLargeArguments) {
  const Array x(std::vector<float>{20, -20, 100, -100});
  for (const Array& y : {gelu(x), gelu_tanh(x), silu(x), x * sigmoid(x)})
    EXPECT_THAT(y.to_vector<float>(), testing::Pointwise(testing::FloatNear(1e-5F), std::vector<float>{20, 0, 100, 0}));
}

}  // namespace
}  // namespace weft::nn
