// Routed experts, against plain loops.
#include "array/experts.h"

#include <weft/ops.h>

#include <cmath>

#include "array/weight_upload.h"
#include "base/encoding.h"
#include "support/every_variant.h"
#include "support/reference_decode.h"

namespace weft::testing {
namespace {

using array::Softmax;

struct Sizes {
  std::string_view format;
  int64_t experts, outputs, inputs, rows, chosen;
};

/// x has whole numbers, and every 16 of them reach 127, so that bytes and f16 both hold it exactly. Only the weights'
/// rounding to f16 is left: 2^-11 of a block's largest, adding as squares.
void check_products(const Sizes& sizes, bool summed, bool crowded = false) {
  const auto [name, experts, outputs, inputs, rows, chosen] = sizes;
  SCOPED_TRACE(::testing::Message() << name << ", " << rows << " rows" << (summed ? ", summed" : ""));
  Random random(rows);
  const WeightFormat& format = weight_format(name);
  const int64_t row_bytes = inputs / format.block_weights * format.block_bytes;
  std::vector<std::byte> bytes(experts * outputs * row_bytes);
  encode(format, random.normal(experts * outputs * inputs, 0.05F), bytes);
  const std::vector<float> values = reference_decode(format, bytes);
  array::WeightUpload upload;
  const Weights weights = upload.add(
      format, outputs, inputs,
      [&](int64_t row, auto&) { return std::span<const std::byte>(bytes).subspan(row * row_bytes, row_bytes); },
      experts);
  upload.finish();

  std::vector<float> x(rows * (summed ? chosen : 1) * inputs);
  for (int64_t i = 0; i < std::ssize(x); ++i) x[i] = i % inputs % 16 == 0 ? 127 : random.between(-127, 127);
  std::vector<int32_t> routes(rows * chosen);
  for (int32_t& expert : routes) expert = crowded ? experts - 1 : random.between(0, experts - 1);
  std::vector<double> expected(rows * (summed ? 1 : chosen) * outputs);
  for (int64_t route = 0; route < rows * chosen; ++route) {
    const float* own = &x[(summed ? route : route / chosen) * inputs];
    for (int64_t column = 0; column < outputs; ++column) {
      expected[(summed ? route / chosen : route) * outputs + column] +=
          std::inner_product(own, own + inputs, &values[(routes[route] * outputs + column) * inputs], 0.0);
    }
  }
  const double rounding = gpu::capabilities().matrix_size > 0 ? 0x1p-10 : 0x1p-18;
  const double bound = 6 * rounding * 0.05 * 80 * std::sqrt(inputs * (summed ? chosen : 1));
  const Array ids(routes, {rows, chosen});
  const Array result = summed ? array::linear_summed(Array(x, {rows, chosen, inputs}), weights, ids)
                              : array::linear_each(Array(x, {rows, inputs}), weights, ids);
  for_variants(result, rows, [&](const auto& got) { expect_within(got, expected, std::vector(got.size(), bound)); });
}

TEST(Experts, MultiplyFewRowsAndMany) {
  for (const bool summed : {false, true}) {
    check_products({"q4_k", 6, 24, 512, 1, 3}, summed);
    check_products({"f16", 40, 13, 50, 9, 4}, summed);
    check_products({"q8_0", 5, 72, 96, 45, 2}, summed);
  }
}

TEST(Experts, TakeManyExpertsAndAllRowsInOne) {
  check_products({"q4_0", 300, 8, 32, 270, 8}, /*summed=*/false);
  check_products({"q4_0", 300, 8, 32, 270, 8}, /*summed=*/false, /*crowded=*/true);
}

TEST(Experts, LargerThanABindingAreSplit) {
  if (gpu::capabilities().max_binding_bytes > int64_t{128} << 20) GTEST_SKIP() << "needs WEFT_DISABLE=limits";
  constexpr int64_t kExperts = 257, kRows = 32, kColumns = 4096;
  array::WeightUpload upload;
  const auto numbered = [](int64_t row, std::vector<std::byte>& bytes) {
    bytes.assign(kColumns * 4, {});
    std::ranges::copy(std::bit_cast<std::array<std::byte, 4>>(static_cast<float>(row)), bytes.begin());
    return std::span<const std::byte>(bytes);
  };
  const Weights weights = upload.add(weight_format("f32"), kRows, kColumns, numbered, kExperts);
  upload.finish();
  ASSERT_EQ(weights.matrix().parts.size(), 2);
  const Array ids(std::vector{256, 3}, {1, 2});
  EXPECT_EQ(array::linear_each(full({1, kColumns}, 1), weights, ids).to_vector<float>(),
            (reshape(ids, {2, 1}) * kRows + arange(kRows)).to_vector<float>());
  EXPECT_EQ(array::linear_summed(full({1, 2, kColumns}, 1), weights, ids).to_vector<float>(),
            (259 * kRows + 2 * arange(kRows)).to_vector<float>());
}

TEST(Experts, TheBestScoresAreChosen) {
  constexpr int64_t kRows = 3, kChosen = 5;
  for (const int64_t experts : {5, 301}) {
    std::vector<float> scores = Random(experts).normal(kRows * experts, 4);
    for (float& score : scores) score = std::round(score) - 100;  // With ties.
    for (const Softmax softmax : {Softmax::kOverChosen, Softmax::kOverAll}) {
      std::vector<int32_t> best;
      std::vector<double> shares;
      for (const float* row = scores.data(); row < scores.data() + scores.size(); row += experts) {
        std::vector<int32_t> order(experts);
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, std::greater(), [&](int32_t expert) { return row[expert]; });
        const auto power = [&](int64_t rank) { return std::exp(static_cast<double>(row[order[rank]])); };
        double total = 0;
        for (int64_t rank = 0; rank < (softmax == Softmax::kOverAll ? experts : kChosen); ++rank) total += power(rank);
        for (int64_t rank = 0; rank < kChosen; ++rank) {
          best.push_back(order[rank]);
          shares.push_back(power(rank) / total);
        }
      }
      const array::Routes routes = array::choose_experts(Array(scores, {kRows, experts}), kChosen, softmax);
      EXPECT_EQ(routes.experts.to_vector<int32_t>(), best);
      expect_within(routes.shares.to_vector<float>(), shares, std::vector(shares.size(), 1e-5));
    }
  }
}

TEST(Experts, ScoresThatAreNaNStillChooseExpertsInRange) {
  const Array scores(std::vector<float>(6, NAN), {1, 6});
  EXPECT_EQ(array::choose_experts(scores, 3, Softmax::kOverChosen).experts.to_vector<int32_t>(),
            (std::vector{0, 1, 2}));
}

}  // namespace
}  // namespace weft::testing
