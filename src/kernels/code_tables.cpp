#include "kernels/code_tables.h"

#include <bit>
#include <map>
#include <vector>

#include "base/code_books.h"
#include "kernels/iq_grids.h"

namespace weft::kernels {
namespace {

using Table = std::vector<uint32_t>;

Table floats(const CodeBook& book) {
  Table table;
  for (const float value : book) table.push_back(std::bit_cast<uint32_t>(value));
  return table;
}

Table bytes(const std::array<int8_t, 16>& levels) {
  Table table;
  for (const uint8_t level : levels) table.push_back(level);
  return table;
}

/// Each point's levels, a byte each and in the order 0, 2, 1, 3 of all codes.
template <size_t kLevels>
Table points(std::span<const uint16_t> grid, int weights, const std::array<uint8_t, kLevels>& levels) {
  constexpr int kBits = std::bit_width(kLevels - 1);
  Table table;
  for (const uint16_t point : grid) {
    const auto level = [&](int i) -> uint32_t { return levels[(point >> i * kBits) % (1 << kBits)]; };
    for (int i = 0; i < weights; i += 4)
      table.push_back(level(i) | level(i + 2) << 8 | level(i + 1) << 16 | level(i + 3) << 24);
  }
  return table;
}

/// Shifts each point's second word into the bits that its first leaves free.
Table woven(const Table& words, int shift) {
  Table table;
  for (size_t i = 0; i < words.size(); i += 2) table.push_back(words[i] | words[i + 1] << shift);
  return table;
}

Table joined(Table first, const Table& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

constexpr std::array<int8_t, 16> kIq4Levels = {-127, -104, -83, -65, -49, -35, -22, -10,
                                               1,    13,   25,  38,  53,  69,  89,  113};
constexpr std::array<int8_t, 16> kDoubledE2m1 = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
constexpr std::array<uint8_t, 3> kIq1Levels = {12, 0, 4};   // Quarters, as signed nibbles.
constexpr std::array<uint8_t, 3> kIq1Lower = {11, 15, 3};   // A quarter less.
constexpr std::array<uint8_t, 3> kIq2Levels = {0, 17, 35};  // Above 8.
constexpr std::array<uint8_t, 8> kIq3XxsLevels = {4, 12, 20, 28, 36, 44, 52, 62};
constexpr std::array<uint8_t, 8> kIq3SLevels = {1, 3, 5, 7, 9, 11, 13, 15};

}  // namespace

std::span<const std::byte> code_table(const WeightFormat& format) {
  static const Table kIq1 = woven(joined(points(kIq1Grid, 8, kIq1Levels), points(kIq1Grid, 8, kIq1Lower)), 4);
  static const std::map<std::string_view, Table> kTables{
      {"iq1_s", kIq1},
      {"iq1_m", kIq1},
      {"iq2_xxs", woven(points(kIq2XxsGrid, 8, kIq2Levels), 2)},
      {"iq2_xs", woven(points(kIq2XsGrid, 8, kIq2Levels), 2)},
      {"iq2_s", woven(points(kIq2SGrid, 8, kIq2Levels), 2)},
      {"iq3_xxs", points(kIq3XxsGrid, 4, kIq3XxsLevels)},
      {"iq3_s", points(kIq3SGrid, 4, kIq3SLevels)},
      {"iq4_nl", bytes(kIq4Levels)},
      {"iq4_xs", bytes(kIq4Levels)},
      {"mxfp4", bytes(kDoubledE2m1)},
      {"nf4", floats(kNf4Book)},
      {"sf4", floats(kSf4Book)},
      {"fp4", floats(kFp4Book)},
  };
  const auto found = kTables.find(format.name);
  return found == kTables.end() ? std::span<const std::byte>() : std::as_bytes(std::span(found->second));
}

}  // namespace weft::kernels
