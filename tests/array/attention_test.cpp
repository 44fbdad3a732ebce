// Both attention templates, over shuffled pages, against softmax in double precision.
#include <weft/ops.h>

#include <cmath>

#include "array/byte_keys.h"
#include "array/stateful_ops.h"
#include "base/numbers.h"
#include "support/every_variant.h"

namespace weft::testing {
namespace {

struct Case {
  int64_t rows, heads, kv_heads, dim, length;
  bool one_sequence = true;
  int64_t window = 0;
  float sharpness = 1;  // Large scores make the running softmax rescale.
  float softcap = 0;
  int64_t sentence = 0;  // If set, rows see all of their own sentence, which has this many.
  int64_t page = graph::Attention::kPageTokens;
  int64_t bias_reach = 0;
  bool bytes = false;
};

std::vector<float> exact_in_f16(std::vector<float> values) {
  for (float& value : values) value = static_cast<_Float16>(value);
  return values;
}

std::vector<float> from_byte_keys(const Array& stored) {
  const std::vector<int32_t> bytes = astype(stored, DType::kInt32).to_vector<int32_t>();
  std::vector<float> values;
  for (size_t i = 0; i < bytes.size(); ++i) {
    int exponent = 0;
    for (int bit = 0; bit < 4; ++bit) exponent |= (bytes[i / 4 * 4 + bit] & 1) << bit;
    values.push_back(static_cast<float>(bytes[i] * std::exp2(1.5 * exponent - 13.5)));
  }
  return values;
}

void check(const Case& c) {
  Random random(c.length + c.rows);
  const int64_t tables = c.one_sequence ? 1 : c.rows;
  const int64_t pages = ceil_div(c.length, c.page);
  std::vector<int32_t> table(tables * pages);
  std::iota(table.begin(), table.end(), 0);
  random.shuffle(table);
  const Shape cache{tables * pages * c.page, c.kv_heads, c.dim};
  const std::vector<float> queries = exact_in_f16(random.normal(c.rows * c.heads * c.dim, c.sharpness));
  const auto draw = [&] {
    const Array drawn(exact_in_f16(random.normal(graph::count_of(cache))), cache);
    return c.bytes ? array::to_byte_keys(drawn) : astype(drawn, DType::kFloat16);
  };
  const std::vector stored{draw(), draw()};
  eval(stored);
  const std::vector<float> keys = c.bytes ? from_byte_keys(stored[0]) : stored[0].to_vector<float>();
  const std::vector<float> values = c.bytes ? from_byte_keys(stored[1]) : stored[1].to_vector<float>();
  const int64_t span = 2 * c.bias_reach + 1;
  const std::vector<float> biases = c.bias_reach > 0 ? random.normal(c.heads * span, 3) : std::vector<float>(c.heads);
  const float scale = 1 / std::sqrt(static_cast<float>(c.dim));

  std::vector<int32_t> positions, firsts;
  std::vector<double> expected(queries.size());
  for (int64_t row = 0; row < c.rows; ++row) {
    positions.push_back(c.one_sequence ? c.length - c.rows + row : row == 1 ? 0 : random.between(0, c.length - 1));
    firsts.push_back(c.window > 0 ? std::max<int64_t>(0, positions[row] - c.window + 1) : 0);
    if (c.sentence > 0) {
      firsts[row] = row / c.sentence * c.sentence;
      positions[row] = firsts[row] + c.sentence - 1;
    }
    for (int64_t head = 0; head < c.heads; ++head) {
      const int64_t query = (row * c.heads + head) * c.dim;
      double total = 0;
      for (int64_t at = firsts[row]; at <= positions[row]; ++at) {
        const int64_t slot = table[row % tables * pages + at / c.page] * c.page + at % c.page;
        const int64_t key = (slot * c.kv_heads + head / (c.heads / c.kv_heads)) * c.dim;
        const int64_t distance = std::clamp(at - (c.sentence > 0 ? row : positions[row]), -c.bias_reach, c.bias_reach);
        const double score = scale * std::inner_product(&queries[query], &queries[query] + c.dim, &keys[key], 0.0) +
                             biases[head * span + c.bias_reach + distance];
        const double weight = std::exp(c.softcap > 0 ? c.softcap * std::tanh(score / c.softcap) : score);
        total += weight;
        for (int64_t d = 0; d < c.dim; ++d) expected[query + d] += weight * values[key + d];
      }
      for (int64_t d = 0; d < c.dim; ++d) expected[query + d] /= total;
    }
  }

  const Array result = array::attention(
      Array(queries, {c.rows, c.heads, c.dim}), stored[0], stored[1], Array(positions), Array(table, {tables, pages}),
      {.window = c.window, .softcap = c.softcap, .expected_keys = c.length, .page_tokens = c.page},
      c.sentence > 0 ? std::optional(Array(firsts)) : std::nullopt,
      c.bias_reach > 0 ? std::optional(Array(biases, {c.heads, span})) : std::nullopt);
  // With matrices, the weights and the result are rounded to f16, and values reach about 4.
  const double bound =
      c.rows > 4 && (c.one_sequence || c.length <= 32) && gpu::capabilities().matrix_size > 0 ? 2 * 4 * 0x1p-10 : 1e-4;
  for_variants(result, c.length,
               [&](const auto& got) { expect_within(got, expected, std::vector(got.size(), bound)); });
}

TEST(Attention, DecodesTheFirstToken) { check({1, 4, 2, 64, 1}); }
TEST(Attention, DecodesWithAFewSplits) { check({1, 2, 1, 128, 300}); }
TEST(Attention, DecodesALongContext) {
  check({.rows = 1, .heads = 7, .kv_heads = 1, .dim = 64, .length = 2500, .sharpness = 4});
}
// lavapipe ends a thread's loops after 65,535 turns in all, so inner loops must not count against that.
TEST(Attention, ReachesTheEndOfAVeryLongContext) {
  check({.rows = 4, .heads = 4, .kv_heads = 1, .dim = 128, .length = 20000});
}
TEST(Attention, DecodesSeveralSequences) { check({5, 8, 2, 32, 150, false}); }
TEST(Attention, DecodesWithinAWindow) { check({3, 4, 4, 40, 200, false, 33}); }
TEST(Attention, FillsAPrompt) { check({70, 6, 2, 64, 70}); }
TEST(Attention, FillsWithLargeScores) {
  check({.rows = 33, .heads = 4, .kv_heads = 1, .dim = 128, .length = 200, .sharpness = 8});
}
TEST(Attention, FillsWithinAWindow) { check({100, 2, 2, 32, 260, true, 21}); }
TEST(Attention, ContinuesALongContext) { check({9, 3, 1, 80, 1100}); }

TEST(Attention, CapsScores) {
  for (const int64_t rows : {1, 20})
    check({.rows = rows, .heads = 2, .kv_heads = 1, .dim = 32, .length = 90, .sharpness = 8, .softcap = 5});
}

TEST(Attention, KeepsPackedSentencesApart) {
  check({.rows = 78, .heads = 2, .kv_heads = 2, .dim = 32, .length = 78, .sentence = 13});
}

TEST(Attention, BiasesScoresByDistance) {
  check({.rows = 78, .heads = 3, .kv_heads = 3, .dim = 32, .length = 78, .sentence = 26, .bias_reach = 9});
  check({.rows = 3, .heads = 2, .kv_heads = 2, .dim = 32, .length = 40, .one_sequence = false, .bias_reach = 9});
}

TEST(Attention, FollowsAPageForEachToken) {
  check({.rows = 9, .heads = 2, .kv_heads = 2, .dim = 56, .length = 30, .one_sequence = false, .page = 1});
}

TEST(Attention, ReadsByteKeys) {
  for (const int64_t rows : {1, 20})
    check({.rows = rows, .heads = 4, .kv_heads = 2, .dim = 64, .length = 90, .bytes = true});
}

// A step is at most 2^1.5 / 126 of a quad's peak, and the nearest byte with the right lowest bit is within one.
TEST(ByteKeys, KeepValuesOfEverySize) {
  Random random(7);
  std::vector<float> x = random.normal(4 * 300);
  for (size_t i = 0; i < x.size(); ++i) x[i] *= std::exp2(static_cast<float>(i / 4 % 26) - 12);
  const std::vector<float> kept = from_byte_keys(array::to_byte_keys(Array(x)));
  for (size_t i = 0; i < x.size(); ++i) {
    const float peak =
        std::abs(std::ranges::max(std::span(x).subspan(i / 4 * 4, 4), {}, [](float v) { return v * v; }));
    ASSERT_NEAR(kept[i], x[i], 1.001 * std::max(std::exp2(1.5) / 126 * peak, std::exp2(-13.5))) << "at " << i;
  }
  EXPECT_NEAR(from_byte_keys(array::to_byte_keys(Array(std::vector{0.F, 0.F, 0.F, -1e9F})))[3], -64512, 513);
}

TEST(Put, WritesRowsAndSkipsThoseOutside) {
  const array::State state({3, 4}, DType::kFloat16);
  const Array rows = reshape(arange(12) * 10000.0, {3, 4});
  EXPECT_EQ(array::put(state.array(), Array(std::vector{2, 0, -1}), rows).to_vector<float>(),
            (std::vector<float>{40000, 49984, 60000, 65504, 0, 0, 0, 0, 0, 10000, 20000, 30000}));
}

TEST(State, ProgramsFollowItsGrowth) {
  array::State state({1, 2}, DType::kInt32);
  const array::State place({1}, DType::kInt32);
  const Array written = array::put(state.array(), place.array(), reshape(arange(2) + place.array() + 5, {1, 2}));
  array::Program program({&written, 1});
  program.run();
  state.grow(4);
  place.write<int32_t>(0, std::vector{3});
  program.run();
  EXPECT_EQ(state.array().to_vector<int32_t>(), (std::vector{5, 6, 0, 0, 0, 0, 8, 9}));
}

}  // namespace
}  // namespace weft::testing
