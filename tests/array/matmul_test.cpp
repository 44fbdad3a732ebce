// The matmul templates and the weight formats, against a plain loop over weights decoded from GGUF's layout.
#include <weft/ops.h>
#include <weft/weights.h>

#include <cmath>
#include <numbers>

#include "base/encoding.h"
#include "kernels/packing.h"
#include "support/every_variant.h"
#include "support/reference_decode.h"

namespace weft::testing {
namespace {

struct Matrix {
  const WeightFormat& format;
  int64_t rows, columns;
  std::vector<std::byte> bytes = std::vector<std::byte>(rows * columns / format.block_weights * format.block_bytes);
  std::vector<float> values;

  Matrix(std::string_view name, int64_t rows, int64_t columns, const std::vector<float>& weights)
      : format(weight_format(name)), rows(rows), columns(columns) {
    encode(format, weights, bytes);
    values = reference_decode(format, bytes);
  }
  Matrix(std::string_view name, int64_t rows, int64_t columns, Random& random)
      : Matrix(name, rows, columns, random.normal(rows * columns, 0.05F)) {}

  [[nodiscard]] Weights upload() const { return {bytes, format, rows, columns}; }
};

struct Product {
  std::vector<double> values, bounds;
};

// Rounding errors are independent, so they add as squares, and a bound is 6 deviations. Bytes of x err by up to
// peak / 254, evenly spread. Each f16 operand errs by 2^-11 of its size, a weight by that of its block's largest.
Product reference(const std::vector<float>& x, const Matrix& matrix) {
  const gpu::Capabilities& caps = gpu::capabilities();
  const int64_t rows = std::ssize(x) / matrix.columns;
  const graph::Matmul::Method method = kernels::matmul_method(rows, {&matrix.format});
  const bool matvec = method == graph::Matmul::Method::kMatvec;
  const bool bytes =
      method == graph::Matmul::Method::kByteTiles || (matvec && caps.dot4 && kernels::has_integer_codes(matrix.format));
  const double rounding = !matvec && caps.matrix_size > 0 ? 0x1p-10 : 0x1p-18;
  Product product;
  for (int64_t row = 0; row < rows; ++row) {
    const auto own = std::span(x).subspan(row * matrix.columns, matrix.columns);
    const double peak = std::abs(std::ranges::max(own, {}, [](float value) { return std::abs(value); }));
    for (int64_t column = 0; column < matrix.rows; ++column) {
      double sum = 0, weight_squares = 0, x_squares = 0;
      for (int64_t k = 0; k < matrix.columns; ++k) {
        const double weight = matrix.values[column * matrix.columns + k];
        sum += own[k] * weight;
        weight_squares += weight * weight;
        x_squares += own[k] * own[k];
      }
      const double x_error =
          bytes ? peak / 254 / std::numbers::sqrt3 : rounding * std::sqrt(x_squares / matrix.columns);
      product.values.push_back(sum);
      product.bounds.push_back(6 * x_error * std::sqrt(weight_squares));
    }
  }
  return product;
}

void check_product(const Matrix& matrix, int64_t rows, uint64_t seed) {
  SCOPED_TRACE(::testing::Message() << matrix.format.name << " " << rows << "x" << matrix.columns << "x"
                                    << matrix.rows);
  const std::vector<float> x = Random(seed).normal(rows * matrix.columns);
  const Product expected = reference(x, matrix);
  for_variants(linear(Array(x, {rows, matrix.columns}), matrix.upload()), seed,
               [&](const auto& values) { expect_within(values, expected.values, expected.bounds); });
}

class Formats : public ::testing::TestWithParam<WeightFormat> {};

TEST_P(Formats, DecodeAsGgufDoes) {
  Random random(1);
  const Matrix matrix(GetParam().name, 11, 512, random);
  const std::vector<float> values = dequantize(matrix.upload()).to_vector<float>();
  expect_within(values, {matrix.values.begin(), matrix.values.end()}, std::vector(values.size(), 1e-7));
}

TEST_P(Formats, MultiplyOneRowAndMany) {
  Random random(GetParam().ggml_type);
  const Matrix matrix(GetParam().name, 72, 768, random);
  check_product(matrix, 1, random.between(0, 1000));
  check_product(matrix, 37, random.between(0, 1000));
}

INSTANTIATE_TEST_SUITE_P(Matmul, Formats, ::testing::ValuesIn(encodable_formats()),
                         [](const auto& info) { return std::string(info.param.name); });

TEST(Matmul, TakesAnyShape) {
  Random random(2);
  check_product(Matrix("f16", 1, 1, random), 1, 1);
  check_product(Matrix("f32", 13, 50, random), 3, 2);
  check_product(Matrix("bf16", 257, 33, random), 9, 3);
  check_product(Matrix("q4_0", 40, 96, random), 4, 4);
  check_product(Matrix("q8_0", 136, 1024, random), 16, 5);
  check_product(Matrix("q4_k", 264, 256, random), 130, 6);
}

TEST(Matmul, TakesRowsLongerThanWorkgroupMemory) {
  Random random(3);
  check_product(Matrix("q4_0", 24, 33 * 1024 + 32, random), 2, 1);
  check_product(Matrix("f16", 16, 14336, random), 1, 2);
}

TEST(Matmul, AddsUpInF32) {
  const Matrix ones("f16", 8, 4096, std::vector<float>(8 * 4096, 1));
  for (const int64_t rows : {1, 16}) {
    EXPECT_EQ(linear(full({rows, 4096}, 1), ones.upload()).to_vector<float>(), std::vector<float>(rows * 8, 4096));
  }
}

TEST(Matmul, KeepsWeightsOutsideTheRangeOfF16) {
  for (const float size : {1e5F, 1e-10F}) {
    const Matrix matrix("bf16", 8, 32, std::vector<float>(8 * 32, size));
    for (const float value : linear(full({16, 32}, 1), matrix.upload()).to_vector<float>())
      EXPECT_FLOAT_EQ(value, 32 * matrix.values[0]);
  }
}

TEST(Matmul, PairsTwoProductsInOneStoreSlot) {
  Random random(4);
  const Matrix first("q4_k", 104, 512, random);
  const Matrix second("q6_k", 104, 512, random);
  for (const int64_t rows : {1, 2, 16, 70}) {
    const std::vector<float> x = random.normal(rows * 512);
    Product expected = reference(x, first);
    const Product other = reference(x, second);
    for (size_t i = 0; i < other.values.size(); ++i) {
      expected.values[i] -= 2 * other.values[i];
      expected.bounds[i] += 2 * other.bounds[i];
    }
    const Array input(x, {rows, 512});
    const Array result = linear(input, first.upload()) - 2 * linear(input, second.upload());
    EXPECT_LE(dispatches_for(result), rows <= 4 ? 1 : 2);
    for_variants(result, rows, [&](const auto& values) { expect_within(values, expected.values, expected.bounds); });
  }
}

TEST(Matmul, FoldsANormIntoSiblings) {
  Random random(5);
  const Matrix first("q4_0", 48, 256, random);
  const Matrix second("q8_0", 16, 256, random);
  const std::vector<float> x = random.normal(2 * 256, 300);
  std::vector<float> normed = x;
  for (const std::span row : {std::span(normed).first(256), std::span(normed).last(256)}) {
    const double size = std::sqrt(std::inner_product(row.begin(), row.end(), row.begin(), 0.0) / 256);
    for (float& value : row) value = static_cast<float>(value / size);
  }
  const Array input(x, {2, 256});
  const Array y = input * rsqrt(mean(input * input, 1));
  const std::vector outputs{linear(y, first.upload()), linear(y, second.upload())};
  array::Program program(outputs);
  EXPECT_EQ(program.plan().steps().size(), 1);
  program.run();
  for (size_t i = 0; i < 2; ++i) {
    const Product expected = reference(normed, i == 0 ? first : second);
    expect_within(program.output(i).to_vector<float>(), expected.values, expected.bounds);
  }
}

TEST(Weights, TakeGivesRows) {
  Random random(6);
  const Matrix matrix("q6_k", 21, 256, random);
  const std::vector<float> values =
      take(matrix.upload(), Array(std::vector{20, 0, 99}), Bounds::kClip).to_vector<float>();
  std::vector<double> expected;
  for (const int64_t row : {20, 0, 20})
    expected.insert(expected.end(), &matrix.values[row * 256], &matrix.values[row * 256] + 256);
  expect_within(values, expected, std::vector(values.size(), 1e-7));
}

TEST(Weights, TakeGivesRowsToAProductOfTheSameFormat) {
  Random random(7);
  const Matrix table("nf4", 8, 128, random), matrix("nf4", 16, 128, random);
  const Product expected = reference({&table.values[384], &table.values[512]}, matrix);
  const Array x = take(table.upload(), Array(std::vector{3}));
  for_variants(linear(x, matrix.upload()), 7,
               [&](const auto& values) { expect_within(values, expected.values, expected.bounds); });
}

TEST(Weights, LargerThanABindingAreSplit) {
  if (gpu::capabilities().max_binding_bytes > int64_t{128} << 20) GTEST_SKIP() << "needs WEFT_DISABLE=limits";
  constexpr int64_t kRows = 8200;
  constexpr int64_t kColumns = 4096;
  std::vector<float> values(kRows * kColumns);
  for (int64_t row = 0; row < kRows; ++row) values[row * kColumns + row % kColumns] = static_cast<float>(row);
  const Weights weights(std::as_bytes(std::span(values)), weight_format("f32"), kRows, kColumns);
  EXPECT_EQ(linear(full({1, kColumns}, 1), weights).to_vector<float>(), arange(kRows).to_vector<float>());
  EXPECT_EQ(sum(take(weights, Array(std::vector{8199, 3, 4104})), 1).to_vector<float>(),
            (std::vector<float>{8199, 3, 4104}));
}

}  // namespace
}  // namespace weft::testing
