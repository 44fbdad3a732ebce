// Seeded random graphs: fused, unfused and a plain interpreter must agree. And kernel counts, so that no fusion is
// lost.
#include <weft/ops.h>
#include <weft/weights.h>

#include <cmath>

#include "support/every_variant.h"

namespace weft::testing {
namespace {

/// A matrix both as an expression and as its values, computed here.
struct Twin {
  Array array;
  std::vector<double> values;

  [[nodiscard]] int64_t rows() const { return array.shape(0); }
  [[nodiscard]] int64_t columns() const { return array.shape(1); }
  /// With broadcasting.
  [[nodiscard]] double at(int64_t row, int64_t column) const {
    return values[row % rows() * columns() + column % columns()];
  }
};

Twin twin(const Array& array, const std::function<double(int64_t, int64_t)>& element) {
  Twin result{array};
  for (int64_t i = 0; i < array.size(); ++i)
    result.values.push_back(element(i / result.columns(), i % result.columns()));
  return result;
}

class RandomGraph {
 public:
  explicit RandomGraph(uint64_t seed) : random_(seed) {
    nodes_.push_back(source(random_.one_of<int64_t>({1, 2, 3, 4}), random_.one_of<int64_t>({1, 5, 8, 32, 33, 64})));
    for (int i = 0; i < 12; ++i) {
      const Twin x = nodes_[random_.between(std::max<int64_t>(0, std::ssize(nodes_) - 3), std::ssize(nodes_) - 1)];
      nodes_.push_back(grow(x));
    }
  }

  [[nodiscard]] std::span<const Twin> outputs() const { return std::span(nodes_).last(2); }

 private:
  Twin source(int64_t rows, int64_t columns) {
    const std::vector<float> values = random_.normal(rows * columns);
    return {Array(values, {rows, columns}), {values.begin(), values.end()}};
  }

  /// An earlier node that broadcasts with x, or a new one.
  Twin partner(const Twin& x) {
    const Twin& other = random_.one_of(nodes_);
    const bool fits =
        (other.rows() == x.rows() || other.rows() == 1) && (other.columns() == x.columns() || other.columns() == 1);
    return fits ? other : source(1, x.columns());
  }

  Twin product(const Twin& x) {
    const int64_t outputs = random_.one_of<int64_t>({3, 8, 32});
    const std::vector<float> weights =
        random_.normal(outputs * x.columns(), 1 / std::sqrt(static_cast<float>(x.columns())));
    const Weights packed(std::as_bytes(std::span(weights)), weight_format("f32"), outputs, x.columns());
    return twin(linear(x.array, packed), [&](int64_t i, int64_t j) {
      return std::inner_product(&weights[j * x.columns()], &weights[j * x.columns()] + x.columns(),
                                &x.values[i * x.columns()], 0.0);
    });
  }

  Twin grow(const Twin& x) {
    const Twin y = partner(x);
    const int64_t rows = x.rows();
    const int64_t columns = x.columns();
    const auto row_of = [&](int64_t i) { return std::span(x.values).subspan(i * columns, columns); };
    switch (random_.between(0, 12)) {
      case 0:
        return twin(tanh(x.array), [&](auto i, auto j) { return std::tanh(x.at(i, j)); });
      case 1:
        return twin(x.array + y.array, [&](auto i, auto j) { return x.at(i, j) + y.at(i, j); });
      case 2:
        return twin(x.array * tanh(y.array), [&](auto i, auto j) { return x.at(i, j) * std::tanh(y.at(i, j)); });
      case 3:
        return twin(where(less(x.array, y.array), x.array, y.array) - 0.5,
                    [&](auto i, auto j) { return std::min(x.at(i, j), y.at(i, j)) - 0.5; });
      case 4:
        return twin(permute_dims(x.array, {1, 0}), [&](auto i, auto j) { return x.at(j, i); });
      case 5:
        return twin(flip(x.array, 1), [&](auto i, auto j) { return x.at(i, columns - 1 - j); });
      case 6:
        return twin(slice(x.array, 1, columns / 3, columns, 2),
                    [&](auto i, auto j) { return x.at(i, columns / 3 + 2 * j); });
      case 7:
        return twin(reshape(x.array, {columns, rows}), [&](auto i, auto j) { return x.values[i * rows + j]; });
      case 8:
        return twin(concat({x.array, broadcast_to(y.array, {rows, columns})}, 1),
                    [&](auto i, auto j) { return j < columns ? x.at(i, j) : y.at(i, j - columns); });
      case 9:
        return twin(take(x.array, Array(std::vector<int32_t>{static_cast<int32_t>(rows - 1), 0})),
                    [&](auto i, auto j) { return x.at(i == 0 ? rows - 1 : 0, j); });
      case 10:
        return twin(x.array - max(x.array, 1),
                    [&](auto i, auto j) { return x.at(i, j) - std::ranges::max(row_of(i)); });
      case 11:
        return twin(mean(x.array, 1),
                    [&](auto i, auto) { return std::reduce(row_of(i).begin(), row_of(i).end()) / columns; });
      default:
        return rows <= 4 ? product(x) : x;  // More rows would be rounded to f16.
    }
  }

  Random random_;
  std::vector<Twin> nodes_;
};

TEST(Fusion, ChangesNoResult) {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    const RandomGraph graph(seed);
    const std::vector outputs{graph.outputs()[0].array, graph.outputs()[1].array};
    for (const bool fuse : {true, false}) {
      SCOPED_TRACE(::testing::Message() << "seed " << seed << (fuse ? ", fused" : ", unfused"));
      array::Program program(outputs, {.fuse = fuse});
      program.run();
      for (size_t i = 0; i < outputs.size(); ++i) {
        const std::vector<double>& expected = graph.outputs()[i].values;
        expect_within(program.output(i).to_vector<float>(), expected, std::vector(expected.size(), 1e-4));
      }
    }
  }
}

TEST(Fusion, MakesOneKernelOfMapsViewsAndRowReductions) {
  const Array x(Random(1).normal(6 * 40), {6, 40});
  const Array shifted = exp(x - max(x, 1));
  const Array centred = x - mean(x, 1);
  EXPECT_EQ(dispatches_for(tanh(permute_dims(x, {1, 0}) * 2 + 1)), 1);
  EXPECT_EQ(dispatches_for(shifted / sum(shifted, 1)), 1);
  EXPECT_EQ(dispatches_for(centred * rsqrt(mean(centred * centred, 1))), 1);
  EXPECT_EQ(dispatches_for(reshape(x, {-1})), 0);
}

TEST(Fusion, NormsOfSiblingsShareAKernelAndSoDoesALateSibling) {
  constexpr int64_t kWidth = 32, kHead = 8;
  Random random(2);
  const array::State x({1, kWidth}, DType::kFloat32);
  x.write<float>(0, random.normal(kWidth));
  const auto product = [&](const Array& input, int64_t outputs) {
    const std::vector<float> weights = random.normal(outputs * input.shape(1));
    return linear(input, {std::as_bytes(std::span(weights)), weight_format("f32"), outputs, input.shape(1)});
  };
  const auto normed = [&](int64_t heads) {
    const Array y = reshape(product(x.array(), heads * kHead), {heads, kHead});
    return y * rsqrt(mean(y * y, 1));
  };
  const Array queries = normed(3);
  const std::vector outputs{queries, normed(1), product(reshape(queries, {1, -1}) * product(x.array(), 3 * kHead), 8)};
  array::Program fused(outputs), unfused(outputs, {.fuse = false});
  EXPECT_EQ(fused.plan().steps().size(), 3);
  fused.run();
  unfused.run();
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::vector<float> expected = unfused.output(i).to_vector<float>();
    expect_within(fused.output(i).to_vector<float>(), {expected.begin(), expected.end()},
                  std::vector(expected.size(), 1e-4));
  }
}

TEST(Fusion, AMatvecAddsANormedResidualInItsStoreSlot) {
  constexpr int64_t kRows = 3, kWidth = 40, kDepth = 96;
  Random random(5);
  const array::State x({kRows, kDepth}, DType::kFloat32), residual({kRows, kWidth}, DType::kFloat32);
  x.write<float>(0, random.normal(kRows * kDepth));
  residual.write<float>(0, random.normal(kRows * kWidth));
  const std::vector<float> weights = random.normal(kWidth * kDepth);
  const Array centred = residual.array() - mean(residual.array(), 1);
  const std::vector outputs{
      centred * rsqrt(mean(centred * centred, 1)) +
      linear(x.array(), {std::as_bytes(std::span(weights)), weight_format("f32"), kWidth, kDepth})};
  array::Program unfused(outputs, {.fuse = false});
  unfused.run();
  const std::vector<float> expected = unfused.output(0).to_vector<float>();
  EXPECT_EQ(dispatches_for(outputs[0]), 1);
  for_variants(outputs[0], 1, [&](const auto& got) {
    expect_within(got, {expected.begin(), expected.end()}, std::vector(expected.size(), 1e-4));
  });
}

TEST(Fusion, SplitsWhatBindsTooManyBuffers) {
  Array total = full({3}, 0);
  for (int i = 1; i <= 70; ++i) total = total + Array(std::vector<float>(3, static_cast<float>(i)));
  EXPECT_EQ(total.to_vector<float>(), std::vector<float>(3, 2485));
}

}  // namespace
}  // namespace weft::testing
