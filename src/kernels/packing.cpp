#include "kernels/packing.h"

#include <array>
#include <cstring>

#include "base/fail.h"

namespace weft::kernels {
namespace {

using Bytes = const std::byte*;
using Words = std::array<uint32_t, 4>;

constexpr uint32_t kNibbles = 0x0f0f0f0f;
constexpr uint32_t kLowBits = 0x01010101;

template <class T>
T load(Bytes at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

/// A quantised unit as GGUF has it, with a byte for each code.
struct Unit {
  std::array<uint32_t, 8> codes;
  uint32_t scale = 0;
};

/// Bytes in each plane. `header` is for a block of 8 units, and the others for a unit.
struct Planes {
  int64_t codes, high = 0, scale = 0, header = 0;
};

/// Q4_0, Q4_1, Q5_0 and Q5_1: scales, perhaps a fifth bit for each code, then 16 low and 16 high nibbles.
template <int kScaleBytes, bool kFifthBit>
Unit read_nibble_block(Bytes block, int /*unit*/) {
  Unit unit;
  std::memcpy(&unit.scale, block, kScaleBytes);
  const auto nibbles = load<Words>(block + kScaleBytes + (kFifthBit ? 4 : 0));
  for (int i = 0; i < 4; ++i) {
    unit.codes[i] = nibbles[i] & kNibbles;
    unit.codes[i + 4] = nibbles[i] >> 4 & kNibbles;
  }
  if constexpr (kFifthBit) {
    const auto bits = load<uint32_t>(block + kScaleBytes);
    constexpr uint32_t kSpreadToBytes = 0x00204081;
    for (int i = 0; i < 8; ++i) unit.codes[i] |= ((bits >> 4 * i & 15) * kSpreadToBytes & kLowBits) << 4;
  }
  return unit;
}

Unit read_q8_0(Bytes block, int /*unit*/) { return {load<decltype(Unit::codes)>(block + 2), load<uint16_t>(block)}; }

template <bool kFifthBit>
Unit read_k_unit(Bytes block, int index) {
  Unit unit{load<decltype(Unit::codes)>(block + (kFifthBit ? 48 : 16) + 32 * (index / 2))};
  for (uint32_t& word : unit.codes) word = word >> 4 * (index % 2) & kNibbles;
  if constexpr (kFifthBit) {
    const auto bits = load<decltype(Unit::codes)>(block + 16);
    for (int i = 0; i < 8; ++i) unit.codes[i] |= (bits[i] >> index & kLowBits) << 4;
  }
  return unit;
}

/// Q4_K's and Q5_K's two f16 factors, and a 6-bit scale and minimum for each unit, laid out for quick decoding: a
/// nibble with the minimum's top, and a byte with the scale and the minimum's bottom.
Words read_k_header(Bytes block) {
  const auto bytes = load<std::array<uint8_t, 12>>(block + 4);
  Words header{load<uint32_t>(block)};
  for (int i = 0; i < 8; ++i) {
    const uint32_t scale = i < 4 ? bytes[i] & 63 : (bytes[i + 4] & 15) | (bytes[i - 4] >> 6 << 4);
    const uint32_t minimum = i < 4 ? bytes[i + 4] & 63 : (bytes[i + 4] >> 4) | (bytes[i] >> 6 << 4);
    header[1] |= minimum >> 2 << 4 * i;
    header[2 + i / 4] |= (scale | (minimum & 3) << 6) << 8 * (i % 4);
  }
  return header;
}

Unit read_q6_k(Bytes block, int index) {
  const int half = index / 4;
  const int quarter = index % 4;
  Unit unit{load<decltype(Unit::codes)>(block + 64 * half + 32 * (quarter % 2)),
            load<uint16_t>(block + 192 + 2 * index)};
  const auto bits = load<decltype(Unit::codes)>(block + 128 + 32 * half);
  for (int i = 0; i < 8; ++i) {
    unit.codes[i] = (unit.codes[i] >> 4 * (quarter / 2) & kNibbles) | (bits[i] >> 2 * quarter & 3 * kLowBits) << 4;
  }
  return unit;
}

Words read_q6_k_header(Bytes block) { return {load<uint16_t>(block + 208)}; }

/// Where each plane starts in a tile, and where the tile ends.
struct Starts {
  int64_t high, scale, header, end;

  Starts(const Planes& planes, int64_t units)
      : high(kTileRows * units * planes.codes),
        scale(high + kTileRows * units * planes.high),
        header(scale + kTileRows * units * planes.scale),
        end(header + kTileRows * units / 8 * planes.header) {}
};

template <Planes kPlanes, Unit (*kRead)(Bytes, int), Words (*kReadHeader)(Bytes) = nullptr>
void pack_quantized(Bytes row, int64_t units, int64_t block_bytes, int64_t place, std::byte* tile) {
  constexpr int kBlockUnits = kPlanes.header > 0 ? 8 : 1;
  const Starts starts(kPlanes, units);
  const auto put = [&](int64_t start, int64_t entry, const void* from, int64_t bytes) {
    std::memcpy(tile + start + (entry * kTileRows + place) * bytes, from, bytes);
  };
  for (int64_t index = 0; index < units; ++index) {
    const Bytes block = row + index / kBlockUnits * block_bytes;
    Unit unit = kRead(block, index % kBlockUnits);
    // A word's codes go in the order 0, 2, 1, 3, so that one mask turns two neighbours into a pair of f16.
    for (uint32_t& word : unit.codes) word = (word & 0xff0000ff) | (word >> 8 & 0xff00) | (word << 8 & 0xff0000);
    if constexpr (kPlanes.codes == 32) {
      put(0, 2 * index, &unit.codes[0], 16);
      put(0, 2 * index + 1, &unit.codes[4], 16);
    } else {
      Words nibbles;
      for (int i = 0; i < 4; ++i) nibbles[i] = (unit.codes[i] & kNibbles) | (unit.codes[i + 4] & kNibbles) << 4;
      put(0, index, &nibbles, 16);
    }
    if constexpr (kPlanes.high > 0) {
      constexpr int kBits = kPlanes.high / 4;
      std::array<uint32_t, kBits> high{};
      for (int i = 0; i < 8; ++i) high[i * kBits / 8] |= (unit.codes[i] >> 4 & kNibbles) << i * kBits % 8;
      put(starts.high, index, &high, kPlanes.high);
    }
    put(starts.scale, index, &unit.scale, kPlanes.scale);
    if constexpr (kPlanes.header > 0) {
      if (index % kBlockUnits == 0) put(starts.header, index / kBlockUnits, kReadHeader(block).data(), kPlanes.header);
    }
  }
}

void pack_floats(Bytes row, int64_t units, int64_t weight_bytes, int64_t place, std::byte* tile) {
  for (int64_t i = 0; i < units * kUnitWeights * weight_bytes / 16; ++i) {
    std::memcpy(tile + (i * kTileRows + place) * 16, row + i * 16, 16);
  }
}

struct Layout {
  Planes planes;
  void (*pack)(Bytes row, int64_t units, int64_t block_bytes, int64_t place, std::byte* tile);
};

template <Planes kPlanes, auto... kReaders>
constexpr Layout kQuantized{kPlanes, pack_quantized<kPlanes, kReaders...>};

const Layout& layout_of(const WeightFormat& format) {
  static const std::map<std::string_view, Layout> kLayouts{
      {"f32", {{128}, pack_floats}},
      {"f16", {{64}, pack_floats}},
      {"bf16", {{64}, pack_floats}},
      {"q4_0", kQuantized<Planes{16, 0, 2}, read_nibble_block<2, false>>},
      {"q4_1", kQuantized<Planes{16, 0, 4}, read_nibble_block<4, false>>},
      {"q5_0", kQuantized<Planes{16, 4, 2}, read_nibble_block<2, true>>},
      {"q5_1", kQuantized<Planes{16, 4, 4}, read_nibble_block<4, true>>},
      {"q8_0", kQuantized<Planes{32, 0, 2}, read_q8_0>},
      {"q4_k", kQuantized<Planes{16, 0, 0, 16}, read_k_unit<false>, read_k_header>},
      {"q5_k", kQuantized<Planes{16, 4, 0, 16}, read_k_unit<true>, read_k_header>},
      {"q6_k", kQuantized<Planes{16, 8, 2, 2}, read_q6_k, read_q6_k_header>},
  };
  return kLayouts.at(format.name);
}

}  // namespace

int64_t tile_bytes(const WeightFormat& format, int64_t columns) {
  return Starts(layout_of(format).planes, columns / kUnitWeights).end;
}

void pack_row(const WeightFormat& format, std::span<const std::byte> row, int64_t row_in_tile,
              std::span<std::byte> tile) {
  const int64_t units = std::ssize(row) / format.block_bytes * format.block_weights / kUnitWeights;
  layout_of(format).pack(row.data(), units, format.block_bytes, row_in_tile, tile.data());
}

Values weight_values(const graph::Packing& packing, const std::string& name, const std::string& binding) {
  const Planes& planes = layout_of(*packing.format).planes;
  const Starts starts(planes, packing.columns / kUnitWeights);
  return {{
      {"w", name},
      {"packed", binding},
      {"format", packing.format->name},
      {"quantized", packing.format->quantized()},
      {"code_vectors", planes.codes / 16},
      {"high_words", planes.high / 4},
      {"scale_bytes", planes.scale},
      {"header_bytes", planes.header},
      {"wide_header", planes.header == 16},
      {"high_start", starts.high / 16},
      {"scale_start", starts.scale / 16},
      {"header_start", starts.header / 16},
      {"tile_vectors", starts.end / 16},
  }};
}

}  // namespace weft::kernels
