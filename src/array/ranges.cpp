#include "array/ranges.h"

#include <weft/arguments.h>

#include <algorithm>
#include <cstring>

#include "compile/storage.h"

namespace weft::array {
namespace {

using namespace graph;

constexpr size_t kMostBytes = size_t{4} << 20;
constexpr int64_t kDeepest = 12;

template <class T>
Range range_of(std::span<const std::byte> bytes) {
  Range range{INT64_MAX, INT64_MIN};
  for (size_t at = 0; at < bytes.size(); at += sizeof(T)) {
    T value;
    std::memcpy(&value, &bytes[at], sizeof value);
    range = {std::min<int64_t>(range.first, value), std::max<int64_t>(range.second, value)};
  }
  return range;
}

/// Before any wrapping. The operands' bounds fit 32 bits.
std::optional<Range> bounds_of_pair(const Node& node, Range a, Range b) {
  const auto is = [&](Map op) { return node.is<Map>() && node.as<Map>() == op; };
  const std::string_view function = node.is<Function>() ? node.as<Function>().name : "";
  if (is(Map::kAdd)) return Range{a.first + b.first, a.second + b.second};
  if (is(Map::kSubtract)) return Range{a.first - b.second, a.second - b.first};
  if (is(Map::kMaximum)) return Range{std::max(a.first, b.first), std::max(a.second, b.second)};
  if (is(Map::kMinimum)) return Range{std::min(a.first, b.first), std::min(a.second, b.second)};
  if (function == "remainder" && b.first > 0) return Range{0, b.second - 1};
  if (a.first < 0 || b.first < 0) return {};
  if (is(Map::kMultiply)) return Range{a.first * b.first, a.second * b.second};
  if (is(Map::kAnd)) return Range{0, std::min(a.second, b.second)};
  if (function == "floor_divide" && b.first > 0) return Range{a.first / b.second, a.second / b.first};
  if (function == "shift_right" && b.second < 32) return Range{a.first >> b.second, a.second >> b.first};
  return {};
}

std::optional<Range> unwrapped_bounds(const Node& node) {
  if (node.is<Source>()) return node.as<Source>().storage->range;
  if (node.is<Iota>()) return Range{0, node.size() - 1};
  if (node.is<Constant>()) {
    const auto value = static_cast<int64_t>(node.as<Constant>().bits);
    return Range{value, value};
  }
  if (node.is<View, Gather>() || (node.is<Map>() && node.as<Map>() == Map::kCast)) return bounds_of(*node.input(0));
  if (!node.is<Map, Function>() || node.inputs.size() != 2) return {};
  const std::optional<Range> a = bounds_of(*node.input(0));
  const std::optional<Range> b = a ? bounds_of(*node.input(1)) : std::nullopt;
  return a && b ? bounds_of_pair(node, *a, *b) : std::nullopt;
}

}  // namespace

std::optional<Range> range_on_host(std::span<const std::byte> bytes, DType dtype) {
  if (bytes.empty() || bytes.size() > kMostBytes) return {};
  if (dtype == DType::kInt32) return range_of<int32_t>(bytes);
  if (dtype == DType::kUint32) return range_of<uint32_t>(bytes);
  if (dtype == DType::kInt64) return range_of<int64_t>(bytes);
  return {};
}

std::optional<Range> bounds_of(const Node& node) {
  if (!is_integer(node.dtype) || node.depth > kDeepest) return {};
  const std::optional<Range> range = unwrapped_bounds(node);
  const auto fits = [&](Scalar end) { return end.fits(node.dtype) && end.fits(DType::kInt32); };
  return range && fits(range->first) && fits(range->second) ? range : std::nullopt;
}

}  // namespace weft::array
