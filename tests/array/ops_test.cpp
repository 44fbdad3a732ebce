#include <gmock/gmock.h>
#include <weft/error.h>
#include <weft/ops.h>

#include <cmath>
#include <numeric>

namespace weft {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Floats = std::vector<float>;
using Ints = std::vector<int32_t>;

TEST(Ops, ReachTheLastElementOfAnySize) {
  for (const int64_t size : {1, 255, 257, 1026}) {
    Ints expected(size);
    std::iota(expected.begin(), expected.end(), 3);
    EXPECT_EQ((arange(size) + 3).to_vector<int32_t>(), expected);
  }
}

TEST(Ops, FoldAGridTooLongForOneAxis) {
  constexpr int64_t kSize = 32768 * 1024 - 5;  // Also 128 MiB at most, for any device.
  const Array halves = astype(broadcast_to(arange(3), {kSize / 2, 3}), DType::kFloat16);
  eval({&halves, 1});
  EXPECT_EQ(slice(halves, 0, kSize / 2 - 1, kSize / 2).to_vector<float>(), (Floats{0, 1, 2}));
}

TEST(Ops, KeepEmptyAndScalarShapes) {
  const Array empty = full({0, 3}, 1) + full({1, 3}, 1);
  EXPECT_EQ(empty.shape(), (Shape{0, 3}));
  EXPECT_EQ(empty.to_vector<float>(), Floats{});
  EXPECT_EQ(sum(empty, 0).to_vector<float>(), (Floats{0, 0, 0}));
  EXPECT_EQ((full({}, 2) * 3).shape(), Shape{});
  EXPECT_EQ((full({}, 2) * 3).to_vector<float>(), Floats{6});
}

TEST(Ops, PromoteAsNumPyDoes) {
  const Array integers(Ints{1, 2, 3, 4});
  EXPECT_EQ((integers * 2).dtype(), DType::kInt32);
  EXPECT_EQ((integers / 2).to_vector<float>(), (Floats{0.5, 1, 1.5, 2}));
  EXPECT_EQ(mean(integers, 0).to_vector<float>(), Floats{2.5});
  EXPECT_EQ(sum(less(integers, 3), 0).to_vector<int32_t>(), Ints{2});
  EXPECT_EQ((astype(integers, DType::kFloat16) * 0.5).dtype(), DType::kFloat16);
}

TEST(Ops, ReduceAnyAxis) {
  const Array x = reshape(arange(24), {2, 3, 4});
  EXPECT_EQ(sum(x, 1).to_vector<int32_t>(), (Ints{12, 15, 18, 21, 48, 51, 54, 57}));
  EXPECT_EQ(min(-x, -1).to_vector<int32_t>(), (Ints{-3, -7, -11, -15, -19, -23}));
  EXPECT_EQ(sum(arange(5001), 0).to_vector<int32_t>(), Ints{12502500});
}

TEST(Ops, TakeInfiniteConstantsAndLargeArguments) {
  EXPECT_EQ((Array(Floats{2, -1}) * INFINITY).to_vector<float>(), (Floats{INFINITY, -INFINITY}));
  EXPECT_THAT(tanh(Array(Floats{1000, -1000})).to_vector<float>(),
              ::testing::Pointwise(::testing::FloatEq(), Floats{1, -1}));
}

TEST(Ops, NameTheShapesThatClash) {
  EXPECT_THAT([] { return full({2}, 0) + full({3}, 0); }, ThrowsMessage<ShapeError>(HasSubstr("[2] and [3]")));
  EXPECT_THAT([] { return reshape(full({6}, 0), {4, -1}); }, ThrowsMessage<ShapeError>(HasSubstr("[6] into [4, -1]")));
  EXPECT_THAT([] { return sum(full({6}, 0), 1); }, ThrowsMessage<ShapeError>(HasSubstr("no axis 1")));
  EXPECT_THAT([] { return Array(Floats{1, 2}, {3}); }, ThrowsMessage<ShapeError>(HasSubstr("do not fill")));
}

}  // namespace
}  // namespace weft
