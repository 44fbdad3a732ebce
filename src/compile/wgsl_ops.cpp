#include "compile/wgsl_ops.h"

#include <fmt/format.h>

#include <array>

namespace weft::compile {
namespace {

using graph::Map;
using graph::Reduce;

/// {0} to {2} are the inputs, and {3} is the result's type.
std::string_view pattern(Map op, DType input, DType result) {
  switch (op) {
    case Map::kCast:
      return input == DType::kBool && result != input ? "select({3}(0), {3}(1), {0})" : "{3}({0})";
    case Map::kSaturate:
      return "clamp({0}, -65504.0, 65504.0)";
    case Map::kNegate:
      return is_float(input) ? "-{0}" : "{3}(0) - {0}";
    case Map::kAbs:
      return "abs({0})";
    case Map::kExp:
      return "exp({0})";
    case Map::kExp2:
      return "exp2({0})";
    case Map::kLog:
      return "log({0})";
    case Map::kSqrt:
      return "sqrt({0})";
    case Map::kRsqrt:
      return "inverseSqrt({0})";
    case Map::kSin:
      return "sin({0})";
    case Map::kCos:
      return "cos({0})";
    case Map::kTanh:
      return "tanh(clamp({0}, -10.0, 10.0))";  // The built-in overflows, and tanh(10) rounds to 1.
    case Map::kAdd:
      return "{0} + {1}";
    case Map::kSubtract:
      return "{0} - {1}";
    case Map::kMultiply:
      return "{0} * {1}";
    case Map::kDivide:
      return "{0} / {1}";
    case Map::kMaximum:
      return "max({0}, {1})";
    case Map::kMinimum:
      return "min({0}, {1})";
    case Map::kEqual:
      return "{0} == {1}";
    case Map::kLess:
      return "({0}) < ({1})";
    case Map::kWhere:
      return "select({2}, {1}, {0})";
  }
  return {};
}

}  // namespace

std::string_view value_type(DType dtype) {
  constexpr std::array kTypes{"bool", "u32", "i32", "f32", "f32"};
  return kTypes.at(static_cast<size_t>(dtype));
}

std::string map_expression(const graph::Node& node, std::span<const std::string> inputs) {
  const Map op = node.as<Map>();
  const auto input = [&](size_t i) { return i < inputs.size() ? std::string_view(inputs[i]) : ""; };
  const std::string exact = fmt::format(fmt::runtime(pattern(op, node.input(0)->dtype, node.dtype)), input(0), input(1),
                                        input(2), value_type(node.dtype));
  // Rounded as a store would round it, so that fusing changes no result.
  const bool rounded = node.dtype == DType::kFloat16 && op != Map::kSaturate;
  return rounded ? fmt::format("unpack2x16float(pack2x16float(vec2f({}))).x", exact) : exact;
}

kernels::Values reduction_values(const std::string& name, Reduce op, DType dtype) {
  struct Spelling {
    const char *combine, *subgroup_op, *for_float, *for_int, *for_uint;
  };
  constexpr std::array<Spelling, 3> kSpellings{{
      {"a + b", "subgroupAdd", "0f", "0i", "0u"},
      {"max(a, b)", "subgroupMax", "bitcast<f32>(0xff800000u | parameters.zero)", "i32(-2147483648)", "0u"},
      {"min(a, b)", "subgroupMin", "bitcast<f32>(0x7f800000u | parameters.zero)", "2147483647i", "4294967295u"},
  }};
  const Spelling& words = kSpellings.at(static_cast<size_t>(op));
  return {{
      {"name", name},
      {"type", value_type(dtype)},
      {"combine", words.combine},
      {"subgroup_op", words.subgroup_op},
      {"identity", is_float(dtype)          ? words.for_float
                   : dtype == DType::kInt32 ? words.for_int
                                            : words.for_uint},
  }};
}

}  // namespace weft::compile
