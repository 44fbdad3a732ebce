// Both recurrence templates, in several tilings, against plain loops in double precision.
#include "array/recurrence.h"

#include <weft/ops.h>

#include <cmath>

#include "support/every_variant.h"

namespace weft::testing {
namespace {

/// A step's slots. Sequence i starts in slot i, and the rows that keep their state take the slots after those.
struct Slots {
  std::vector<int32_t> sources, targets;
  int32_t count;

  Slots(int64_t sequences, int64_t rows, Random& random) : sources(sequences), count(sequences) {
    std::iota(sources.begin(), sources.end(), 0);
    random.shuffle(sources);
    for (int64_t row = 0; row < rows; ++row) targets.push_back(random.between(0, rows / 3) == 0 ? count++ : -1);
  }

  [[nodiscard]] array::StateSlots arrays() const { return {Array(sources), Array(targets)}; }
};

void expect_close(const std::vector<float>& values, std::vector<double> expected) {
  std::vector<double> bounds(expected.size());
  std::ranges::transform(expected, bounds.begin(), [](double value) { return 1e-4 * (1 + std::abs(value)); });
  expect_within(values, expected, bounds);
}

struct Case {
  int64_t sequences, rows, heads, value_dim, key_dim;
  bool low_rank = true, reads_first = false;
};

void check(const Case& c) {
  Random random(c.rows + c.key_dim);
  const Slots slots(c.sequences, c.rows, random);
  const int64_t matrix = c.value_dim * c.key_dim, keys = c.rows * c.heads * c.key_dim;
  const std::vector<float> start = random.normal(slots.count * c.heads * matrix);
  const std::vector<float> query = random.normal(keys), key = random.normal(keys), decay = random.normal(keys),
                           rate = random.normal(keys, 0.3F), value = random.normal(c.rows * c.heads * c.value_dim);

  std::vector<double> states(start.begin(), start.end()), results(value.size()), own;
  for (int64_t row = 0; row < c.rows; ++row) {
    const auto slot = [&](int32_t index) { return states.begin() + index * c.heads * matrix; };
    if (row < c.sequences) own.assign(slot(slots.sources[row]), slot(slots.sources[row] + 1));
    for (int64_t line = 0; line < c.heads * c.value_dim; ++line) {
      const int64_t first = (row * c.heads + line / c.value_dim) * c.key_dim, at = row * c.heads * c.value_dim + line;
      double squares = 0, along = 0;
      for (int64_t i = 0; i < c.key_dim; ++i) {
        squares += key[first + i] * key[first + i];
        along -= own[line * c.key_dim + i] * key[first + i];
      }
      for (int64_t i = 0; i < c.key_dim; ++i) {
        double& element = own[line * c.key_dim + i];
        const double before = element;
        element = element / (1 + std::exp(decay[first + i])) + value[at] * key[first + i];
        if (c.low_rank) element += along * key[first + i] * rate[first + i] / squares;
        results[at] += (c.reads_first ? before : element) * query[first + i];
      }
    }
    if (slots.targets[row] >= 0) std::ranges::copy(own, slot(slots.targets[row]));
  }

  const array::State state({slots.count, c.heads, c.value_dim, c.key_dim}, DType::kFloat32);
  state.write<float>(0, start);
  const Shape shape{c.rows, c.heads, c.key_dim};
  const auto changing = [&](const std::vector<float>& values) {  // As a model's activations are.
    const array::State held(shape, DType::kFloat32);
    held.write<float>(0, values);
    return held.array();
  };
  array::MatrixRecurrence step{.query = changing(query),
                               .key = changing(key),
                               .value = Array(value, {c.rows, c.heads, c.value_dim}),
                               .decay = 1 / (1 + exp(changing(decay))),
                               .reads_first = c.reads_first};
  if (c.low_rank) {
    const Array unit = step.key * rsqrt(sum(step.key * step.key, -1));
    step.a = -unit;
    step.b = unit * changing(rate);
  }
  const Array result = array::recur(state.array(), slots.arrays(), step);
  if (gpu::capabilities().max_bindings > 8) EXPECT_EQ(dispatches_for(result), 1);
  for_variants(result, c.rows, [&](const std::vector<float>& values) {
    expect_close(values, results);
    expect_close(state.array().to_vector<float>(), states);
    state.write<float>(0, start);
  });
}

TEST(Recurrence, OneTokenOfEachSequence) {
  check({.sequences = 3, .rows = 3, .heads = 2, .value_dim = 64, .key_dim = 64});
}
TEST(Recurrence, AChunkOfOneSequence) {
  check({.sequences = 1, .rows = 37, .heads = 3, .value_dim = 64, .key_dim = 64});
}
TEST(Recurrence, HeadsOfOddSizes) { check({.sequences = 1, .rows = 9, .heads = 2, .value_dim = 20, .key_dim = 24}); }
TEST(Recurrence, WideHeads) { check({.sequences = 1, .rows = 5, .heads = 1, .value_dim = 128, .key_dim = 128}); }

TEST(Recurrence, ReadsBeforeAPlainUpdate) {
  check(
      {.sequences = 1, .rows = 16, .heads = 2, .value_dim = 16, .key_dim = 32, .low_rank = false, .reads_first = true});
}

TEST(Recurrence, AMeanSurvivesKeysThatExpCannotTake) {
  constexpr int64_t kRows = 11, kChannels = 12;
  Random random(3);
  const std::vector<float> key = random.normal(kRows * kChannels, 100), value = random.normal(kRows * kChannels),
                           decay = random.normal(kChannels), bonus = random.normal(kChannels);
  std::vector<double> expected(value.size());
  for (int64_t at = 0; at < kRows * kChannels; ++at) {
    const int64_t channel = at % kChannels;
    double weights = std::exp(double{key[at]} + bonus[channel]), total = weights * value[at];
    for (int64_t earlier = at - kChannels, age = 0; earlier >= 0; earlier -= kChannels, ++age) {
      const double weight = std::exp(key[earlier] - static_cast<double>(age) * std::abs(decay[channel]));
      weights += weight;
      total += weight * value[earlier];
    }
    expected[at] = total / weights;
  }

  // In two steps, through slot 1.
  const array::State state({2, 3, kChannels}, DType::kFloat32);
  std::vector<float> results;
  for (const int64_t first : {0, 4}) {
    const int64_t end = first == 0 ? 4 : kRows;
    const auto rows = [&](const std::vector<float>& all) {
      return slice(Array(all, {kRows, kChannels}), 0, first, end);
    };
    std::vector<int32_t> targets(end - first, -1);
    if (first == 0) targets.back() = 1;
    const Array result = array::recur(state.array(), {Array(std::vector{first == 0 ? 0 : 1}), Array(targets)},
                                      array::MeanRecurrence{rows(key), rows(value), -abs(Array(decay)), Array(bonus)});
    array::Program program({&result, 1});
    program.run();
    std::ranges::copy(program.output(0).to_vector<float>(), std::back_inserter(results));
  }
  expect_close(results, expected);
}

}  // namespace
}  // namespace weft::testing
