#include "kernels/packing.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/numbers.h"
#include "kernels/code_tables.h"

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

/// A unit whose bits go to the high plane as they are: indices into a grid of points, and signs.
struct GridUnit {
  std::array<uint32_t, 3> words;
  uint32_t scale = 0;
};

/// Bytes in each plane. `header` is for a block of `block_units`, and the others for a unit.
struct Planes {
  int64_t codes, high = 0, scale = 0, header = 0;
  int64_t block_units = header > 0 ? 8 : 1;
};

/// Q4_0 and its like: scales, perhaps a fifth bit for each code, then 16 low and 16 high nibbles.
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

/// A header that is the block's `T` at this offset.
template <class T, int kOffset>
Words read_header(Bytes block) {
  Words header{};
  std::memcpy(header.data(), block + kOffset, sizeof(T));
  return header;
}

Unit read_two_bit_codes(Bytes codes, int index) {
  Unit unit{load<decltype(Unit::codes)>(codes + 32 * (index / 4))};
  for (uint32_t& word : unit.codes) word = word >> 2 * (index % 4) & 3 * kLowBits;
  return unit;
}

Unit read_q2_k(Bytes block, int index) {
  return {read_two_bit_codes(block + 16, index).codes, load<uint16_t>(block + 2 * index)};
}

/// Each half's 6-bit scale becomes a signed byte, as in Q6_K.
Unit read_q3_k(Bytes block, int index) {
  Unit unit = read_two_bit_codes(block + 32, index);
  const auto bits = load<decltype(Unit::codes)>(block);
  for (int i = 0; i < 8; ++i) unit.codes[i] |= (bits[i] >> index & kLowBits) << 2;
  const auto scales = load<std::array<uint8_t, 12>>(block + 96);
  for (int half = 0; half < 2; ++half) {
    const int i = 2 * index + half;
    const int scale = (scales[i % 8] >> 4 * (i / 8) & 15) | (scales[8 + i % 4] >> 2 * (i / 4) & 3) << 4;
    unit.scale |= (scale - 32 & 255) << 8 * half;
  }
  return unit;
}

Unit read_iq4_xs(Bytes block, int index) { return read_nibble_block<0, false>(block + 8 + 16 * index, 0); }

/// NF4 and its like, whose bytes each hold two neighbours.
Unit read_float4(Bytes block, int index) {
  const auto pairs = load<std::array<uint8_t, 16>>(block + 4 + 16 * index);
  Unit unit{};
  for (int i = 0; i < 16; ++i) unit.codes[i / 2] |= (pairs[i] >> 4 | (pairs[i] & 15) << 8) << 16 * (i % 2);
  return unit;
}

/// Levels become signed bytes, which is what the integer dot product takes.
Unit read_int8(Bytes block, int index) {
  Unit unit{load<decltype(Unit::codes)>(block + 4 + 32 * index)};
  for (uint32_t& word : unit.codes) word ^= 128 * kLowBits;
  return unit;
}

uint32_t word_at(Bytes words, int index) { return load<uint32_t>(words + 4 * index); }
uint32_t byte_at(Bytes bytes, int index) { return load<uint8_t>(bytes + index); }

/// IQ1_S and IQ1_M: four indices' low bytes, then 16 bits that start with `kTop` more bits of each.
template <int kStart, int kTop>
GridUnit read_iq1(Bytes block, int index) {
  const uint64_t tops = load<uint16_t>(block + kStart + 32 + 2 * index);
  uint64_t bits = tops >> 4 * kTop << 4 * (8 + kTop);
  for (int point = 0; point < 4; ++point)
    bits |= (byte_at(block + kStart, 4 * index + point) | (tops >> kTop * point) % (1 << kTop) << 8)
            << (8 + kTop) * point;
  return {{static_cast<uint32_t>(bits)}, static_cast<uint32_t>(bits >> 32)};
}

/// IQ1_M's 3-bit scales, eight to a word, and above them a byte of the f16 that is spread over their top nibbles.
Words read_iq1_m_header(Bytes block) {
  Words header{};
  for (int i = 0; i < 4; ++i) {
    const uint32_t field = load<uint16_t>(block + 48 + 2 * i);
    header[i / 2] |= (field & 0xfff) << 12 * (i % 2) | field >> 12 << (24 + 4 * (i % 2));
  }
  return header;
}

/// Moves `kBits` signs for each of four points, so that a shift and a mask give those of a word of codes. An eighth
/// sign lands in the top nibble.
template <int kBits>
uint32_t spread_signs(uint32_t signs) {
  static constexpr auto kSpread = [] {
    constexpr std::array kPlaces{0, 16, 8, 24, 4, 20, 12, 28};
    std::array<uint32_t, 1 << kBits> spread{};
    for (uint32_t bits = 0; bits < spread.size(); ++bits) {
      for (int i = 0; i < kBits; ++i) spread[bits] |= (bits >> i & 1) << kPlaces[i];
    }
    return spread;
  }();
  uint32_t word = kBits == 7 ? signs & 0xf0000000 : 0;
  for (int point = 0; point < 4; ++point) word |= kSpread[(signs >> kBits * point) % kSpread.size()] << point;
  return word;
}

GridUnit read_iq2_xxs(Bytes block, int index) {
  return {{word_at(block + 2, 2 * index), spread_signs<7>(word_at(block + 2, 2 * index + 1))}};
}

GridUnit read_iq2_xs(Bytes block, int index) {
  uint32_t indices = 0, signs = 0;
  for (int point = 0; point < 4; ++point) {
    const uint32_t field = load<uint16_t>(block + 2 + 8 * index + 2 * point);
    indices |= (field & 255) << 8 * point;
    signs |= field >> 9 << 7 * point | (field >> 8 & 1) << (28 + point);
  }
  return {{indices, spread_signs<7>(signs)}, byte_at(block + 66, index)};
}

GridUnit read_iq2_s(Bytes block, int index) {
  return {{word_at(block + 2, index), spread_signs<8>(word_at(block + 34, index))},
          byte_at(block + 66, index) | byte_at(block + 74, index) << 8};
}

GridUnit read_iq3_xxs(Bytes block, int index) {
  return {
      {word_at(block + 2, 2 * index), word_at(block + 2, 2 * index + 1), spread_signs<7>(word_at(block + 66, index))}};
}

GridUnit read_iq3_s(Bytes block, int index) {
  return {
      {word_at(block + 2, 2 * index), word_at(block + 2, 2 * index + 1), spread_signs<8>(word_at(block + 74, index))},
      byte_at(block + 66, index) | (byte_at(block + 106, index / 2) >> 4 * (index % 2) & 15) << 8};
}

/// Gathers `kBits` bits of each code, from bit `first` up.
template <int kBits>
void gather_bits(const Unit& unit, int first, uint32_t* words) {
  constexpr uint32_t kMask = ((1 << kBits) - 1) * kLowBits;
  for (int i = 0; i < 8; ++i) words[i * kBits / 8] |= (unit.codes[i] >> first & kMask) << i * kBits % 8;
}

/// Where each plane starts in a tile, and where the tile ends.
struct Starts {
  int64_t high, scale, header, end;

  Starts(const Planes& planes, int64_t units)
      : high(kTileRows * units * planes.codes),
        scale(high + kTileRows * units * planes.high),
        header(scale + round_up(kTileRows * units * planes.scale, 16)),
        end(header + kTileRows * units / planes.block_units * planes.header) {}
};

template <Planes kPlanes, auto kRead, Words (*kReadHeader)(Bytes) = nullptr>
void pack_quantized(Bytes row, int64_t units, int64_t block_bytes, int64_t place, std::byte* tile) {
  constexpr int kBlockUnits = kPlanes.block_units;
  const Starts starts(kPlanes, units);
  const auto put = [&](int64_t start, int64_t entry, const void* from, int64_t bytes) {
    std::memcpy(tile + start + (entry * kTileRows + place) * bytes, from, bytes);
  };
  for (int64_t index = 0; index < units; ++index) {
    const Bytes block = row + index / kBlockUnits * block_bytes;
    auto unit = kRead(block, index % kBlockUnits);
    std::array<uint32_t, 3> high{};
    if constexpr (std::is_same_v<decltype(unit), GridUnit>) {
      high = unit.words;
    } else {
      // A word's codes go in the order 0, 2, 1, 3, so that one mask turns two neighbours into a pair of f16.
      for (uint32_t& word : unit.codes) word = (word & 0xff0000ff) | (word >> 8 & 0xff00) | (word << 8 & 0xff0000);
      if constexpr (kPlanes.codes == 32) {
        put(0, 2 * index, &unit.codes[0], 16);
        put(0, 2 * index + 1, &unit.codes[4], 16);
      } else if constexpr (kPlanes.codes == 16) {
        Words nibbles;
        for (int i = 0; i < 4; ++i) nibbles[i] = (unit.codes[i] & kNibbles) | (unit.codes[i + 4] & kNibbles) << 4;
        put(0, index, &nibbles, 16);
      }
      constexpr int kFirst = kPlanes.codes / 4, kBits = kPlanes.high / 4;
      if constexpr (kBits > 0) gather_bits<std::min(kBits, 2)>(unit, kFirst, &high[0]);
      if constexpr (kBits > 2) gather_bits<1>(unit, kFirst + 2, &high[2]);
    }
    put(starts.high, index, &high, kPlanes.high);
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

constexpr Layout kFloat4 = kQuantized<Planes{16, 0, 0, 4, 2}, read_float4, read_header<float, 0>>;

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
      {"q6_k", kQuantized<Planes{16, 8, 2, 2}, read_q6_k, read_header<uint16_t, 208>>},
      {"q2_k", kQuantized<Planes{0, 8, 2, 4}, read_q2_k, read_header<uint32_t, 80>>},
      {"q3_k", kQuantized<Planes{0, 12, 2, 2}, read_q3_k, read_header<uint16_t, 108>>},
      {"iq1_s", kQuantized<Planes{0, 4, 2, 2}, read_iq1<2, 3>, read_header<uint16_t, 0>>},
      {"iq1_m", kQuantized<Planes{0, 4, 2, 8}, read_iq1<0, 4>, read_iq1_m_header>},
      {"iq2_xxs", kQuantized<Planes{0, 8, 0, 2}, read_iq2_xxs, read_header<uint16_t, 0>>},
      {"iq2_xs", kQuantized<Planes{0, 8, 1, 2}, read_iq2_xs, read_header<uint16_t, 0>>},
      {"iq2_s", kQuantized<Planes{0, 8, 2, 2}, read_iq2_s, read_header<uint16_t, 0>>},
      {"iq3_xxs", kQuantized<Planes{0, 12, 0, 2}, read_iq3_xxs, read_header<uint16_t, 0>>},
      {"iq3_s", kQuantized<Planes{0, 12, 2, 2}, read_iq3_s, read_header<uint16_t, 0>>},
      {"iq4_nl", kQuantized<Planes{16, 0, 2}, read_nibble_block<2, false>>},
      {"iq4_xs", kQuantized<Planes{16, 0, 0, 8}, read_iq4_xs, read_header<uint64_t, 0>>},
      {"mxfp4", kQuantized<Planes{16, 0, 1}, read_nibble_block<1, false>>},
      {"nf4", kFloat4},
      {"sf4", kFloat4},
      {"fp4", kFloat4},
      {"int8", kQuantized<Planes{32, 0, 0, 4, 4}, read_int8, read_header<uint32_t, 0>>},
  };
  return kLayouts.at(format.name);
}

}  // namespace

bool has_integer_codes(const WeightFormat& format) {
  return format.quantized() && layout_of(format).pack != kFloat4.pack;
}

int64_t tile_bytes(const WeightFormat& format, int64_t columns) {
  return Starts(layout_of(format).planes, columns / kUnitWeights).end;
}

void pack_row(const WeightFormat& format, std::span<const std::byte> row, int64_t row_in_tile,
              std::span<std::byte> tile) {
  const int64_t units = std::ssize(row) / format.block_bytes * format.block_weights / kUnitWeights;
  layout_of(format).pack(row.data(), units, format.block_bytes, row_in_tile, tile.data());
}

Values weight_values(const graph::Packing& packing, const std::string& name, const std::string& binding) {
  constexpr std::array<std::string_view, 6> kWithHalfScales{"q2_k", "q3_k", "q6_k", "iq1_m", "iq2_xs", "iq2_s"};
  const Planes& planes = layout_of(*packing.format).planes;
  const Starts starts(planes, packing.columns / kUnitWeights);
  const std::string_view format = packing.format->name;
  const size_t table_bytes = code_table(*packing.format).size();
  return {{
      {"w", name},
      {"packed", binding},
      {"format", format},
      {"quantized", has_integer_codes(*packing.format)},
      {"code_book", packing.format->quantized() && !has_integer_codes(*packing.format)},
      {"half_scales", std::ranges::count(kWithHalfScales, format) > 0},
      {"half_biases", format == "q2_k"},
      {"table_vectors", table_bytes / 16},
      {"table_entries", table_bytes / 4},
      {"block_units", planes.block_units},
      {"code_vectors", planes.codes / 16},
      {"high_words", planes.high / 4},
      {"scale_bytes", planes.scale},
      {"header_bytes", planes.header},
      {"header_words", ceil_div(planes.header, 4)},
      {"wide_header", planes.header == 16},
      {"high_start", starts.high / 16},
      {"scale_start", starts.scale / 16},
      {"header_start", starts.header / 16},
      {"tile_vectors", starts.end / 16},
  }};
}

}  // namespace weft::kernels
