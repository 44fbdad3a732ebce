#include "nn/rope.h"

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

namespace weft::nn {
namespace {

TEST(Rope, StaysAccurateAtLatePositions) {
  constexpr int64_t kDim = 64;
  constexpr double kBase = 1e4;
  const std::vector<int32_t> positions{0, 30'000, 1'000'000};
  const std::vector<float> turned = Rope(kBase, kDim)(full({3, 1, kDim}, 1), Array(positions)).to_vector<float>();
  for (size_t i = 0; i < turned.size(); ++i) {
    const double position = positions[i / kDim];
    const double angle = position * std::pow(kBase, -static_cast<double>(i % kDim - i % 2) / kDim);
    // A frequency is rounded to 2^-32 of a turn, and WGSL lets sin and cos each be off by 2^-11.
    const double bound = std::numbers::sqrt2 * position * std::numbers::pi * 0x1p-32 + 2 * 0x1p-11;
    EXPECT_NEAR(turned[i], std::cos(angle) + (i % 2 == 0 ? -1 : 1) * std::sin(angle), bound) << i;
  }
}

}  // namespace
}  // namespace weft::nn
