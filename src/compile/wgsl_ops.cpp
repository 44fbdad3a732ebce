#include "compile/wgsl_ops.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace weft::compile {
namespace {

using graph::Map;
using graph::Reduce;

bool is_long(DType dtype) { return is_integer(dtype) && size_of(dtype) == 8; }

/// The operations that 64-bit integers do in functions. {0} and {1} are the inputs, and {4} is their suffix.
std::string_view long_pattern(Map op) {
  switch (op) {
    case Map::kNegate:
      return "negate_u64({0})";
    case Map::kAbs:
      return "abs_{4}({0})";
    case Map::kAdd:
      return "add_u64({0}, {1})";
    case Map::kSubtract:
      return "add_u64({0}, negate_u64({1}))";
    case Map::kMultiply:
      return "multiply_u64({0}, {1})";
    case Map::kMaximum:
      return "select({0}, {1}, less_{4}({0}, {1}))";
    case Map::kMinimum:
      return "select({1}, {0}, less_{4}({0}, {1}))";
    case Map::kEqual:
      return "all({0} == {1})";
    case Map::kLess:
      return "less_{4}({0}, {1})";
    default:
      return {};
  }
}

/// {0} to {2} are the inputs, and {3} is the result's type.
std::string_view pattern(Map op, DType input) {
  if (is_long(input) && !long_pattern(op).empty()) return long_pattern(op);
  const bool logical = input == DType::kBool;
  switch (op) {
    case Map::kCast:
      return "{0}";
    case Map::kSaturate:
      return "clamp({0}, -65504.0, 65504.0)";
    case Map::kNegate:
      return is_integer(input) ? "{3}(0) - {0}" : "-{0}";
    case Map::kAbs:
      return "abs({0})";
    case Map::kExp:
      return "exp({0})";
    case Map::kExp2:
      return "exp2({0})";
    case Map::kSqrt:
      return "sqrt({0})";
    case Map::kRsqrt:
      return "inverseSqrt({0})";
    case Map::kSin:
      return "sin({0})";
    case Map::kCos:
      return "cos({0})";
    case Map::kFloor:
      return "floor({0})";
    case Map::kCeil:
      return "ceil({0})";
    case Map::kTrunc:
      return "trunc({0})";
    case Map::kRound:
      return "round({0})";
    case Map::kNot:
      return logical ? "!{0}" : "~{0}";
    case Map::kReal:
      return "{0}.x";
    case Map::kImag:
      return "{0}.y";
    case Map::kComplex:
      return "vec2({0}, {1})";
    case Map::kAnd:
      return "{0} & {1}";
    case Map::kOr:
      return "{0} | {1}";
    case Map::kXor:
      return logical ? "{0} != {1}" : "{0} ^ {1}";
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

std::string spell(Map op, DType input, DType result, std::span<const std::string> inputs) {
  const auto at = [&](size_t i) { return i < inputs.size() ? std::string_view(inputs[i]) : ""; };
  return fmt::format(fmt::runtime(pattern(op, input)), at(0), at(1), at(2), value_type(result), type_suffix(input));
}

/// Between real types. Integers wrap, and floats that become integers are held within the range.
std::string cast(KernelBuilder& kernel, const std::string& x, DType from, DType to) {
  const std::string_view type = value_type(to);
  if (from == to) return x;
  if (from == DType::kBool) return is_long(to) ? fmt::format("vec2u(u32({}), 0u)", x) : fmt::format("{}({})", type, x);
  if (is_float(from) && (!is_float(to) || (from == DType::kFloat64 && size_of(to) == 2))) {
    include_arithmetic(kernel, from);
    if (to == DType::kBool) return fmt::format("is_nonzero_{}({})", type_suffix(from), x);
    if (is_float(to)) return fmt::format("round_to_odd({})", x);
    std::string whole = fmt::format("{}_from_{}({})", type_suffix(to), type_suffix(from), x);
    if (size_of(to) >= 4) return whole;
    const int64_t range = int64_t{1} << 8 * size_of(to);
    const int64_t low = is_unsigned(to) ? 0 : -range / 2;
    return fmt::format("clamp({}, {}, {})", whole, low, low + range - 1);
  }
  if (is_long(from)) {
    if (to == DType::kBool) return fmt::format("any({} != vec2u())", x);
    if (is_integer(to)) return is_long(to) ? x : fmt::format("{}({}.x)", type, x);
    include_arithmetic(kernel, to);
    return fmt::format("{}_from_{}({})", type, type_suffix(from), x);
  }
  if (!is_long(to)) return fmt::format("{}({})", type, x);
  return fmt::format(fmt::runtime(is_unsigned(from) ? "vec2u({0}, 0u)" : "vec2u(u32({0}), u32({0} >> 31u))"), x);
}

/// Rounds or wraps a narrow type as a store would, so that fusing changes no result.
std::string narrowed(KernelBuilder& kernel, const std::string& x, const graph::Node& node) {
  const DType dtype = node.dtype;
  // NVIDIA's driver drops a round trip that it can see through. Models can do without it.
  if (dtype == DType::kFloat16) {
    return fmt::format("unpack2x16float(pack2x16float(vec2f({})){}).x", x,
                       node.known == graph::Known::kAtRun ? "" : " | parameters.zero");
  }
  if (is_integer(dtype) && size_of(dtype) < 4) return fmt::format("extractBits({}, 0u, {}u)", x, 8 * size_of(dtype));
  if (dtype != DType::kBfloat16) return x;
  include_arithmetic(kernel, dtype);
  return fmt::format("round_to_bf16({})", x);
}

/// A float that the device's compiler cannot see through.
std::string opaque(const std::string& x, DType dtype) {
  return fmt::format(
      fmt::runtime(dtype == DType::kFloat64 ? "from_words_f64(words_f64({}) | vec2u(parameters.zero, 0u))"
                                            : "bitcast<f32>(bitcast<u32>({}) | parameters.zero)"),
      x);
}

/// Drivers apply the algebra of real numbers, in which x - x is 0 even for NaN, and (x + y) - y is x. Models want the
/// speed of that, and users' arrays want each step rounded as written.
bool must_round_as_written(const graph::Node& node) {
  constexpr std::array kArithmetic{Map::kNegate, Map::kAdd, Map::kSubtract, Map::kMultiply, Map::kDivide};
  return is_float(node.dtype) && node.known != graph::Known::kAtRun &&
         std::ranges::count(kArithmetic, node.as<Map>()) > 0;
}

/// Models also take the device's own version of these functions of f32, which need no library. Empty for any other.
std::string_view builtin_for(const graph::Node& node) {
  if (node.known != graph::Known::kAtRun || node.dtype != DType::kFloat32) return {};
  const std::string_view name = node.as<graph::Function>().name;
  if (name == "tanh") return "tanh(clamp({}, -10.0, 10.0))";  // The built-in overflows, and tanh(10) rounds to 1.
  return name == "maximum" ? "max({})" : name == "minimum" ? "min({})" : name == "log" ? "log({})" : "";
}

}  // namespace

uint64_t identity_bits(Reduce op, DType dtype) {
  const bool wide = size_of(dtype) == 8;
  const uint64_t sign = uint64_t{1} << (wide ? 63 : 31);
  const uint64_t infinity = wide ? 0x7ff0000000000000 : 0x7f800000;
  if (op == Reduce::kSum) return 0;
  if (op == Reduce::kProduct) return !is_float(dtype) ? 1 : wide ? 0x3ff0000000000000 : 0x3f800000;
  if (is_float(dtype)) return op == Reduce::kMin ? infinity : infinity | sign;
  const uint64_t lowest = is_unsigned(dtype) ? 0 : sign;
  return op == Reduce::kMax ? lowest : lowest - 1;
}

std::string_view value_type(DType dtype) {
  if (is_complex(dtype)) return dtype == DType::kComplex64 ? "vec2f" : "vec2<f64>";
  return is_long(dtype) ? "vec2u" : type_suffix(dtype);
}

std::string_view type_suffix(DType dtype) {
  const bool wide = size_of(dtype) == 8;
  if (is_float(dtype)) return wide ? "f64" : "f32";
  if (is_unsigned(dtype)) return wide ? "u64" : "u32";
  return !is_integer(dtype) ? "bool" : wide ? "i64" : "i32";
}

std::string from_words(DType dtype) {
  return dtype == DType::kFloat64 ? "from_words_f64" : fmt::format("bitcast<{}>", value_type(dtype));
}

kernels::Values math_values(std::string_view library, DType dtype) {
  const bool wide = size_of(dtype) == 8;
  return {{
      {"library", library},
      {"t", type_suffix(dtype)},
      {"signed", !is_unsigned(dtype)},
      {"wide", wide},
      {"terms", wide ? 14 : 7},
      {"turn_words", wide ? 6 : 3},
  }};
}

void include_arithmetic(KernelBuilder& kernel, DType dtype) {
  kernel.include_math(is_float(dtype) ? "float" : is_long(dtype) ? "long" : "integer", dtype);
}

std::string map_expression(KernelBuilder& kernel, const graph::Node& node, std::span<const std::string> inputs) {
  const DType input = node.input(0)->dtype;
  if (node.is<graph::Function>()) {
    if (const std::string_view builtin = builtin_for(node); !builtin.empty()) {
      return fmt::format(fmt::runtime(builtin), fmt::join(inputs, ", "));
    }
    const auto& [name, elementary] = node.as<graph::Function>();
    elementary ? kernel.include_math("elementary", input) : include_arithmetic(kernel, input);
    return narrowed(kernel, fmt::format("{}_{}({})", name, type_suffix(input), fmt::join(inputs, ", ")), node);
  }
  const Map op = node.as<Map>();
  if (op == Map::kCast) return narrowed(kernel, cast(kernel, inputs[0], input, node.dtype), node);
  if (is_long(input)) include_arithmetic(kernel, input);
  if (must_round_as_written(node)) {
    std::vector operands(inputs.begin(), inputs.end());
    if (operands.size() == 2 && operands[0] == operands[1]) operands[1] = opaque(operands[1], input);
    return narrowed(kernel, opaque(spell(op, input, node.dtype, operands), input), node);
  }
  std::string exact = spell(op, input, node.dtype, inputs);
  return op == Map::kSaturate ? exact : narrowed(kernel, exact, node);
}

kernels::Values reduction_values(const std::string& name, Reduce op, DType dtype) {
  constexpr std::array kPairs{Map::kAdd, Map::kMaximum, Map::kMinimum, Map::kMultiply};
  constexpr std::array kSubgroupOps{"subgroupAdd", "subgroupMax", "subgroupMin", "subgroupMul"};
  const bool wide = size_of(dtype) == 8;
  const uint64_t bits = identity_bits(op, dtype);
  // As data, since a constant may not be infinite.
  std::string words = fmt::format("{}u{}", bits & UINT32_MAX, bits != 0 ? " | parameters.zero" : "");
  if (wide) words = fmt::format("vec2u({} | parameters.zero, {}u)", "(" + words + ")", bits >> 32);
  return {{
      {"name", name},
      {"type", value_type(dtype)},
      {"combine", spell(kPairs.at(static_cast<size_t>(op)), dtype, dtype, std::array<std::string, 2>{"a", "b"})},
      {"by_subgroups", !wide && gpu::capabilities().subgroup_min > 0},
      {"wide_by_subgroups", wide && gpu::capabilities().subgroup_min > 0},
      {"subgroup_op", kSubgroupOps.at(static_cast<size_t>(op))},
      {"identity", fmt::format("{}({})", from_words(dtype), words)},
      {"words", wide ? 2 : 1},
      {"to_words", dtype == DType::kFloat64 ? "words_f64"
                   : wide                   ? ""
                                            : "bitcast<u32>"},
      {"from_words", from_words(dtype)},
      {"joined_words", wide ? "words" : "words.x"},
  }};
}

}  // namespace weft::compile
