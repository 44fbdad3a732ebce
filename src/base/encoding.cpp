#include "base/encoding.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>

#include "base/encoding/blocks.h"
#include "base/encoding/float16.h"
#include "base/fail.h"

namespace weft {
namespace {

using namespace encoding;

static_assert(std::endian::native == std::endian::little, "GGUF's numbers are copied as they lie in memory");

void check_sizes(const WeightFormat& format, int64_t weights, int64_t bytes) {
  if (weights % format.block_weights != 0) {
    fail("{} stores blocks of {} weights, so it cannot hold {}", format.name, format.block_weights, weights);
  }
  const int64_t needed = weights / format.block_weights * format.block_bytes;
  if (bytes != needed) fail("{} weights take {} bytes as {}, not {}", weights, needed, format.name, bytes);
}

void check_magnitudes(const WeightFormat& format, std::span<const float> values, float limit) {
  const auto fits = [limit](float value) { return std::abs(value) <= limit; };
  int misfits = 0;
  for (const float value : values) misfits += !fits(value);  // With no early exit, this vectorises.
  if (misfits == 0) return;
  const float value = *std::ranges::find_if_not(values, fits);
  if (!std::isfinite(value)) fail("cannot store the weight {} as {}: it is not finite", value, format.name);
  fail("the weight {} is too large for {}, whose limit is {}", value, format.name, limit);
}

template <auto from_half>
void widen_halves(std::span<const std::byte> bytes, std::span<float> values) {
  for (size_t i = 0; i < values.size(); ++i) {
    uint16_t half;
    std::memcpy(&half, &bytes[i * sizeof half], sizeof half);
    values[i] = from_half(half);
  }
}

template <auto to_stored>
void encode_scalars(std::span<const float> values, std::byte* bytes) {
  for (size_t i = 0; i < values.size(); ++i) {
    const auto stored = to_stored(values[i]);
    std::memcpy(bytes + i * sizeof stored, &stored, sizeof stored);
  }
}

template <class Block, size_t Weights>
void encode_blocks(std::span<const float> values, std::byte* bytes) {
  for (size_t i = 0; i < values.size() / Weights; ++i) {
    const Block block = Block::from(&values[i * Weights]);
    std::memcpy(bytes + i * sizeof block, &block, sizeof block);
  }
}

struct Encoder {
  std::string_view format;
  void (*write)(std::span<const float> values, std::byte* bytes);
  float limit;  // Any weights up to this magnitude leave every stored number finite.
};

constexpr auto kEncoders = std::to_array<Encoder>({
    {"f32", encode_scalars<std::identity{}>, std::numeric_limits<float>::max()},
    {"f16", encode_scalars<to_f16>, 0x1.ffdffep15f},     // The last float that rounds to the largest f16.
    {"bf16", encode_scalars<to_bf16>, 0x1.fefffep127f},  // Likewise for bf16.
    {"q4_0", encode_blocks<BlockQ40, 32>, 8 * kLargestF16},
    {"q4_1", encode_blocks<BlockQ41, 32>, kLargestF16},
    {"q5_0", encode_blocks<BlockQ50, 32>, 16 * kLargestF16},
    {"q5_1", encode_blocks<BlockQ51, 32>, kLargestF16},
    {"q8_0", encode_blocks<BlockQ80, 32>, 127 * kLargestF16},
    {"q4_k", encode_blocks<BlockQ4K, 256>, 63 * kLargestF16},
    {"q5_k", encode_blocks<BlockQ5K, 256>, 63 * kLargestF16},
    {"q6_k", encode_blocks<BlockQ6K, 256>, 31 * 127 * kLargestF16},
    {"nf4", encode_blocks<BlockFloat4<kNf4Book>, 64>, kLargestF16},
    {"sf4", encode_blocks<BlockFloat4<kSf4Book>, 64>, kLargestF16},
    {"fp4", encode_blocks<BlockFloat4<kFp4Book>, 64>, kLargestF16},
    {"int8", encode_blocks<BlockInt8, 128>, kLargestF16},
});

const Encoder& encoder_of(const WeightFormat& format) {
  const auto encoder = std::ranges::find(kEncoders, format.name, &Encoder::format);
  if (encoder != kEncoders.end()) return *encoder;
  std::vector<std::string_view> names(kEncoders.size());
  std::ranges::transform(kEncoders, names.begin(), &Encoder::format);
  fail("weft runs {} but cannot encode weights as it; it can as {}", format.name, fmt::join(names, ", "));
}

}  // namespace

std::vector<WeightFormat> encodable_formats() {
  std::vector<WeightFormat> formats;
  formats.reserve(kEncoders.size());
  for (const Encoder& encoder : kEncoders) formats.push_back(weight_format(encoder.format));
  return formats;
}

const WeightFormat& encodable_format(std::string_view name) {
  const WeightFormat& format = weight_format(name);
  encoder_of(format);
  return format;
}

const WeightFormat* format_for_rows(const WeightFormat& wanted, int64_t columns) {
  if (columns % wanted.block_weights == 0) return &wanted;
  const WeightFormat& finer = weight_format(wanted.name == "q4_k" ? "q5_0" : wanted.name == "q5_k" ? "q5_1" : "q8_0");
  return columns % finer.block_weights == 0 ? &finer : nullptr;
}

void widen(const WeightFormat& format, std::span<const std::byte> bytes, std::span<float> values) {
  if (format.quantized()) fail("cannot widen {}: it is quantised", format.name);
  check_sizes(format, values.size(), bytes.size());
  if (format.name == "f16") return widen_halves<from_f16>(bytes, values);
  if (format.name == "bf16") return widen_halves<from_bf16>(bytes, values);
  std::ranges::copy(bytes, std::as_writable_bytes(values).begin());
}

void encode(const WeightFormat& format, std::span<const float> values, std::span<std::byte> bytes) {
  const Encoder& encoder = encoder_of(format);
  check_sizes(format, values.size(), bytes.size());

  // Checking a piece at a time leaves it in the cache for the encoder.
  constexpr size_t kPieceWeights = 4096;
  for (size_t start = 0; start < values.size(); start += kPieceWeights) {
    const auto piece = values.subspan(start, std::min(kPieceWeights, values.size() - start));
    check_magnitudes(format, piece, encoder.limit);
    encoder.write(piece, &bytes[start / format.block_weights * format.block_bytes]);
  }
}

void convert(const WeightFormat& from, std::span<const std::byte> stored, const WeightFormat& to,
             std::vector<std::byte>& converted) {
  thread_local std::vector<float> values;
  values.resize(stored.size() / from.block_bytes);
  widen(from, stored, values);
  converted.resize(values.size() / to.block_weights * to.block_bytes);
  encode(to, values, converted);
}

}  // namespace weft
