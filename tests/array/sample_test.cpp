// The sampler, against the distribution that a sort gives.
#include <gtest/gtest.h>
#include <weft/ops.h>
#include <weft/sampling.h>

#include <cmath>
#include <numeric>

#include "array/program.h"
#include "array/stateful_ops.h"
#include "support/random_values.h"

namespace weft::testing {
namespace {

std::vector<int32_t> draw(const std::vector<float>& logits, const Sampling& how, int64_t count) {
  const array::State tokens({count}, DType::kInt32);
  const Array settings(std::vector{how.temperature, static_cast<float>(how.top_k), how.top_p, how.min_p});
  return array::sample(tokens.array(), broadcast_to(Array(logits), {count, std::ssize(logits)}),
                       broadcast_to(settings, {count, 4}), arange(count) * 7919 + 1, arange(count))
      .to_vector<int32_t>();
}

std::vector<double> probabilities(const std::vector<float>& logits, const Sampling& how) {
  std::vector<size_t> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](size_t token) { return logits[token]; });
  if (how.top_k > 0) order.resize(how.top_k);
  const auto weight = [&](size_t token) {
    return std::exp((logits[token] - logits[order[0]]) / double{how.temperature});
  };
  double total = 0, kept = 0;
  for (const size_t token : order) total += weight(token);
  std::vector<double> result(logits.size());
  for (const size_t token : order) {
    if (kept >= how.top_p * total || weight(token) < how.min_p) break;
    kept += result[token] = weight(token);
  }
  for (double& value : result) value /= kept;
  return result;
}

class Filters : public ::testing::TestWithParam<Sampling> {};

TEST_P(Filters, DrawFromTheRightDistribution) {
  constexpr int64_t kDraws = 3000;
  const std::vector<float> logits = Random(7).normal(1001, 3);
  std::vector<int64_t> counts(logits.size());
  for (const int32_t token : draw(logits, GetParam(), kDraws)) ++counts.at(token);
  const std::vector<double> expected = probabilities(logits, GetParam());
  for (size_t token = 0; token < logits.size(); ++token) {
    const double mean = kDraws * expected[token];
    EXPECT_NEAR(counts[token], mean, mean > 0 ? 4.5 * std::sqrt(mean) + 3 : 0) << "token " << token;
  }
}

INSTANTIATE_TEST_SUITE_P(Sample, Filters,
                         ::testing::Values(Sampling{1}, Sampling{0.5F}, Sampling{2, 7}, Sampling{1, 1},
                                           Sampling{1.5F, 0, 0.5F}, Sampling{1, 0, 1, 0.1F},
                                           Sampling{3, 300, 0.3F, 0.2F}, Sampling{1000, 40}));

TEST(Sample, GreedyTakesTheFirstLargest) {
  std::vector<float> logits = Random(8).normal(50257);
  logits[50256] = 9;
  EXPECT_EQ(draw(logits, {}, 1), std::vector{50256});
  logits[4098] = logits[4099] = logits[30000] = 9;
  EXPECT_EQ(draw(logits, {}, 1), std::vector{4098});
}

TEST(Sample, TopKKeepsTiesAndEndsOnEqualLogits) {
  const std::vector<int32_t> tokens = draw(std::vector<float>(1001, 2), {1, 3}, 200);
  EXPECT_GT(std::ranges::max(tokens), 900);
  EXPECT_LT(std::ranges::max(tokens), 1001);
  EXPECT_GE(std::ranges::min(tokens), 0);
}

TEST(Sample, RefusesLogitsThatAreNotFinite) {
  for (const float bad : {NAN, INFINITY}) {
    std::vector<float> logits = Random(9).normal(1001);
    logits[500] = bad;
    EXPECT_EQ(draw(logits, {}, 1), std::vector{-1});
    EXPECT_EQ(draw(logits, {1}, 1), std::vector{-1});
  }
}

}  // namespace
}  // namespace weft::testing
