#include "base/encoding.h"

#include <gmock/gmock.h>
#include <weft/error.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <random>

#include "support/reference_decode.h"

namespace weft::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Floats = std::vector<float>;

std::vector<std::byte> encoded(std::string_view name, const Floats& values) {
  const WeightFormat& format = weight_format(name);
  std::vector<std::byte> bytes(values.size() / format.block_weights * format.block_bytes);
  encode(format, values, bytes);
  return bytes;
}

Floats round_trip(std::string_view name, const Floats& values) {
  return reference_decode(weight_format(name), encoded(name, values));
}

Floats gaussian(float deviation) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal(0, deviation);
  Floats values(129 * 256);
  std::ranges::generate(values, [&] { return normal(random); });
  return values;
}

double relative_rms_error(std::string_view name, const Floats& values) {
  const Floats decoded = round_trip(name, values);
  double error = 0, total = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    error += std::pow(decoded[i] - values[i], 2);
    total += std::pow(values[i], 2);
  }
  return std::sqrt(error / total);
}

auto fails_with(const std::string& text) { return ThrowsMessage<Error>(HasSubstr(text)); }

// About 3% above the relative RMS error on Gaussian weights.
double error_bound(std::string_view name) {
  static const std::map<std::string_view, double> kBounds = {
      {"f32", 0},       {"f16", 0.00022}, {"bf16", 0.0017}, {"q4_0", 0.089}, {"q4_1", 0.081},
      {"q5_0", 0.044},  {"q5_1", 0.039},  {"q8_0", 0.0055}, {"q4_k", 0.074}, {"q5_k", 0.0365},
      {"q6_k", 0.0172}, {"nf4", 0.095},   {"sf4", 0.107},   {"fp4", 0.126},  {"int8", 0.0061}};
  return kBounds.at(name);
}

class EveryFormat : public ::testing::TestWithParam<WeightFormat> {
 protected:
  const std::string_view name = GetParam().name;
};

INSTANTIATE_TEST_SUITE_P(Encoding, EveryFormat, ::testing::ValuesIn(encodable_formats()),
                         [](const auto& test) { return std::string(test.param.name); });

TEST_P(EveryFormat, GaussianWeightsComeBackWithinTheBound) {
  for (const float deviation : {0.002f, 0.02f, 1.0f, 5000.0f}) {
    EXPECT_LE(relative_rms_error(name, gaussian(deviation)), error_bound(name)) << deviation;
  }
}

TEST_P(EveryFormat, WeightsOfOneSignComeBack) {
  // Such weights all fall in a code book's outermost gap, and err by up to half of it.
  const CodeBook* book = name == "nf4" ? &kNf4Book : name == "sf4" ? &kSf4Book : nullptr;
  const double bound = book ? ((*book)[1] - (*book)[0]) / 2 : 1.1 * error_bound(name);
  for (const float mean : {-10.0f, 10.0f}) {
    Floats values = gaussian(1);
    for (float& value : values) value += mean;
    EXPECT_LE(relative_rms_error(name, values), bound) << mean;
  }
}

TEST_P(EveryFormat, ZerosStayZero) {
  EXPECT_THAT(round_trip(name, Floats(256)), Each(0.0f));
  Floats half_zeros = gaussian(1);
  std::fill_n(half_zeros.begin(), 128, 0);
  const Floats decoded = round_trip(name, half_zeros);
  EXPECT_THAT(std::span(decoded).first(128), Each(0.0f));
}

TEST_P(EveryFormat, ConstantBlocksComeBack) {
  for (const float value : {1.0f, -1.0f, 0.37f, -123.4f, 65504.0f, -65504.0f}) {
    EXPECT_THAT(round_trip(name, Floats(256, value)), Each(FloatNear(value, std::abs(value) / 256)));
  }
}

TEST_P(EveryFormat, TinyWeightsStayTiny) {
  for (const float deviation : {1e-10f, 1e-37f, 1e-42f}) {
    EXPECT_THAT(round_trip(name, gaussian(deviation)), Each(FloatNear(0, 1e-7f))) << deviation;
  }
}

TEST_P(EveryFormat, LargeWeightsComeBackOrAreRefused) {
  for (int exponent = 15; exponent < 128; ++exponent) {
    Floats values(256, std::ldexp(0.98f, exponent));
    for (size_t i = 0; i < values.size(); i += 3) values[i] = -values[i];
    try {
      EXPECT_LT(relative_rms_error(name, values), 0.15) << exponent;
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), HasSubstr("too large"));
    }
  }
}

TEST_P(EveryFormat, RefusesWeightsThatAreNotFinite) {
  for (const float bad : {NAN, INFINITY, -INFINITY}) {
    Floats values = gaussian(1);
    values.back() = bad;
    EXPECT_THAT([&] { encoded(name, values); }, fails_with("not finite"));
  }
}

TEST_P(EveryFormat, AcceptsNoWeights) { EXPECT_TRUE(round_trip(name, {}).empty()); }

TEST(Encode, Q40HasTheLayoutOfGguf) {
  Floats values(32);
  values[0] = -8;
  values[1] = 3;
  values[16] = 7;
  std::vector<std::byte> expected = {std::byte{0x00}, std::byte{0x3c}, std::byte{0xf0}, std::byte{0x8b}};
  expected.resize(18, std::byte{0x88});
  EXPECT_EQ(encoded("q4_0", values), expected);
}

TEST(Encode, Bf16KeepsTheRangeOfF32) {
  EXPECT_THAT(round_trip("bf16", {1e5f, 1e-10f}),
              ElementsAre(FloatNear(1e5f, 1e5f / 256), FloatNear(1e-10f, 1e-10f / 256)));
}

TEST(Encode, HalvesRoundTiesToEven) {
  EXPECT_THAT(round_trip("f16", {2049, 2051, 0x1p-25f, 0x3p-25f, 65519}), ElementsAre(2048, 2052, 0, 0x1p-23f, 65504));
  EXPECT_THAT(round_trip("bf16", {257, 259}), ElementsAre(256, 260));
}

TEST(Encode, RefusesWeightsThatWouldRoundToInfinity) {
  EXPECT_THAT([] { encoded("f16", {65520}); }, fails_with("65520 is too large for f16"));
  EXPECT_THAT([] { encoded("bf16", {std::numeric_limits<float>::max()}); }, fails_with("too large"));
}

TEST(Encode, RefusesSizesThatDoNotMatch) {
  std::vector<std::byte> bytes(34);
  EXPECT_THAT([&] { encode(weight_format("q8_0"), Floats(33), bytes); }, fails_with("blocks of 32"));
  EXPECT_THAT([&] { encode(weight_format("q8_0"), Floats(64), bytes); }, fails_with("68 bytes"));
}

TEST(Encode, NamesTheFormatsThatItWrites) {
  EXPECT_THAT([] { (void)encodable_format("IQ2_XS"); }, fails_with("q4_0"));
}

TEST(Widen, ReadsEveryBitPatternFromUnalignedBytes) {
  std::vector<uint16_t> patterns(65536);
  std::iota(patterns.begin(), patterns.end(), 0);
  std::vector<std::byte> storage(1 + 2 * patterns.size());
  const auto bytes = std::span(storage).subspan(1);
  std::ranges::copy(std::as_bytes(std::span(patterns)), bytes.begin());
  for (const char* name : {"f32", "f16", "bf16"}) {
    const Floats expected = reference_decode(weight_format(name), bytes);
    Floats values(expected.size());
    widen(weight_format(name), bytes, values);
    for (size_t i = 0; i < values.size(); ++i) {
      ASSERT_TRUE(std::isnan(expected[i]) ? std::isnan(values[i]) : values[i] == expected[i]) << name << " " << i;
    }
  }
}

TEST(Widen, RefusesQuantisedFormatsAndSizesThatDoNotMatch) {
  const std::vector<std::byte> bytes(34);
  Floats values(32);
  EXPECT_THAT([&] { widen(weight_format("q8_0"), bytes, values); }, fails_with("quantised"));
  EXPECT_THAT([&] { widen(weight_format("f16"), bytes, values); }, fails_with("64 bytes"));
}

}  // namespace
}  // namespace weft::testing
