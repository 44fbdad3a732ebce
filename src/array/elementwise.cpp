// Chooses each function's types, and the map that computes it.
#include <weft/ops.h>

#include "array/checks.h"
#include "array/complex.h"
#include "array/maps.h"

namespace weft {
namespace {

using array::float_type;
using array::make_complex;
using array::map;
using graph::Function;
using graph::Map;

DType number_type(DType dtype) { return dtype == DType::kBool ? DType::kInt32 : dtype; }

DType real_only(std::string_view name, DType dtype) {
  if (is_complex(dtype)) array::refuse(name, dtype);
  return dtype;
}

DType whole_only(std::string_view name, DType dtype) {
  if (dtype > DType::kInt64) array::refuse(name, dtype);
  return dtype;
}

Array unary(graph::Op op, const Array& x, DType dtype) { return map(std::move(op), dtype, {astype(x, dtype)}); }

Array binary(graph::Op op, const Operand& a, const Operand& b, DType dtype) {
  // A number is made in the other's shape at once, which saves a node in the commonest operations.
  const auto beside = [&](const Operand& own, const Operand& other) {
    const bool at_once = !own.array && other.array && size_of(dtype) >= 4 && !is_complex(dtype);
    return at_once ? full(other.array->shape(), own.number, dtype) : own.as(dtype);
  };
  return map(std::move(op), dtype, {beside(a, b), beside(b, a)});
}

Array elementary(std::string_view name, const Array& x) {
  return is_complex(x.dtype()) ? array::complex_function(name, x)
                               : unary(Function{name, true}, x, float_type(x.dtype()));
}

Array float_function(Function function, const Operand& a, const Operand& b) {
  return binary(function, a, b, float_type(real_only(function.name, result_type(a, b))));
}

Array real_function(std::string_view name, const Operand& a, const Operand& b) {
  return binary(Function{name}, a, b, number_type(real_only(name, result_type(a, b))));
}

Array extreme(std::string_view name, Map op, Map logical, const Operand& a, const Operand& b) {
  const DType dtype = real_only(name, result_type(a, b));
  return is_float(dtype) ? binary(Function{name}, a, b, dtype) : binary(is_integer(dtype) ? op : logical, a, b, dtype);
}

Array rounded(std::string_view name, Map op, const Array& x) {
  return is_float(real_only(name, x.dtype())) ? copysign(unary(op, x, x.dtype()), x) : x;
}

/// A test of floats, whose answer for any integer is `otherwise`.
Array test(std::string_view name, const Array& x, bool otherwise) {
  if (is_complex(x.dtype())) {
    return (otherwise ? logical_and : logical_or)(test(name, real(x), otherwise), test(name, imag(x), otherwise));
  }
  return is_float(x.dtype()) ? map(Function{name}, DType::kBool, {x}) : full(x.shape(), otherwise, DType::kBool);
}

Array comparison(Map op, const Operand& a, const Operand& b) {
  DType dtype = number_type(result_type(a, b));
  if (is_integer(dtype) && !(a.number.fits(dtype) && b.number.fits(dtype))) dtype = promote(dtype, DType::kInt64);
  const Array first = a.as(dtype);
  const Array second = b.as(dtype);
  if (!is_complex(dtype)) return map(op, DType::kBool, {first, second});
  if (op != Map::kEqual) array::refuse("a comparison of order", dtype);
  return logical_and(equal(real(first), real(second)), equal(imag(first), imag(second)));
}

}  // namespace

Array operator-(const Array& x) { return unary(Map::kNegate, x, number_type(x.dtype())); }

Array operator+(const Operand& a, const Operand& b) {
  const DType dtype = result_type(a, b);
  return binary(dtype == DType::kBool ? Map::kOr : Map::kAdd, a, b, dtype);
}

Array operator-(const Operand& a, const Operand& b) {
  return binary(Map::kSubtract, a, b, number_type(result_type(a, b)));
}

Array operator*(const Operand& a, const Operand& b) {
  const DType dtype = result_type(a, b);
  if (is_complex(dtype)) return array::complex_multiply(a.as(dtype), b.as(dtype));
  return binary(dtype == DType::kBool ? Map::kAnd : Map::kMultiply, a, b, dtype);
}

Array operator/(const Operand& a, const Operand& b) {
  const DType dtype = float_type(result_type(a, b));
  return is_complex(dtype) ? array::complex_divide(a.as(dtype), b.as(dtype)) : binary(Map::kDivide, a, b, dtype);
}

Array pow(const Operand& a, const Operand& b) {
  const DType dtype = number_type(result_type(a, b));
  if (!b.array && b.number.real == 2 && b.number.imag == 0) return square(a.as(dtype));
  if (!b.array && b.number.real < 0 && is_integer(dtype)) fail<ShapeError>("an integer has no power {}", b.number.real);
  if (is_complex(dtype)) return array::complex_pow(a.as(dtype), b.as(dtype));
  return binary(Function{"pow", is_float(dtype)}, a, b, dtype);
}

Array floor_divide(const Operand& a, const Operand& b) { return real_function("floor_divide", a, b); }
Array remainder(const Operand& a, const Operand& b) { return real_function("remainder", a, b); }
Array maximum(const Operand& a, const Operand& b) { return extreme("maximum", Map::kMaximum, Map::kOr, a, b); }
Array minimum(const Operand& a, const Operand& b) { return extreme("minimum", Map::kMinimum, Map::kAnd, a, b); }
Array copysign(const Operand& a, const Operand& b) { return float_function({"copysign"}, a, b); }
Array hypot(const Operand& a, const Operand& b) { return float_function({"hypot", true}, a, b); }
Array logaddexp(const Operand& a, const Operand& b) { return float_function({"logaddexp", true}, a, b); }
Array atan2(const Operand& a, const Operand& b) { return float_function({"atan2", true}, a, b); }

Array nextafter(const Operand& a, const Operand& b) {
  const DType dtype = result_type(a, b);
  return float_function({dtype == DType::kFloat16    ? "next_f16"
                         : dtype == DType::kBfloat16 ? "next_bf16"
                                                     : "nextafter"},
                        a, b);
}

Array abs(const Array& x) {
  if (is_complex(x.dtype())) return hypot(real(x), imag(x));
  return x.dtype() == DType::kBool ? x : unary(Map::kAbs, x, x.dtype());
}

Array sign(const Array& x) {
  if (is_complex(x.dtype())) {
    const Array on_axis = logical_xor(isinf(real(x)), isinf(imag(x)));
    const auto unit = [&](const Array& part) {
      return where(on_axis, where(isinf(part), sign(part), 0), part / abs(x));
    };
    return where(x, make_complex(unit(real(x)), unit(imag(x))), 0);
  }
  return where(isnan(x), x, astype(greater(x, 0), x.dtype()) - astype(less(x, 0), x.dtype()));
}

Array square(const Array& x) { return x * x; }
Array reciprocal(const Array& x) { return 1 / x; }
Array floor(const Array& x) { return rounded("floor", Map::kFloor, x); }
Array ceil(const Array& x) { return rounded("ceil", Map::kCeil, x); }
Array trunc(const Array& x) { return rounded("trunc", Map::kTrunc, x); }

Array round(const Array& x) {
  return is_complex(x.dtype()) ? make_complex(round(real(x)), round(imag(x))) : rounded("round", Map::kRound, x);
}

Array sqrt(const Array& x) {
  return is_complex(x.dtype()) ? array::complex_function("sqrt", x) : unary(Map::kSqrt, x, float_type(x.dtype()));
}

Array rsqrt(const Array& x) {
  const DType dtype = float_type(x.dtype());
  return dtype > DType::kFloat32 ? 1 / sqrt(x) : unary(Map::kRsqrt, x, dtype);
}

Array exp(const Array& x) {
  const DType dtype = float_type(x.dtype());
  return dtype > DType::kFloat32 ? elementary("exp", x) : unary(Map::kExp, x, dtype);
}

Array log(const Array& x) { return elementary("log", x); }
Array expm1(const Array& x) { return elementary("expm1", x); }
Array log1p(const Array& x) { return elementary("log1p", x); }
Array log2(const Array& x) { return elementary("log2", x); }
Array log10(const Array& x) { return elementary("log10", x); }
Array sin(const Array& x) { return elementary("sin", x); }
Array cos(const Array& x) { return elementary("cos", x); }
Array tan(const Array& x) { return elementary("tan", x); }
Array asin(const Array& x) { return elementary("asin", x); }
Array acos(const Array& x) { return elementary("acos", x); }
Array atan(const Array& x) { return elementary("atan", x); }
Array sinh(const Array& x) { return elementary("sinh", x); }
Array cosh(const Array& x) { return elementary("cosh", x); }
Array tanh(const Array& x) { return elementary("tanh", x); }
Array asinh(const Array& x) { return elementary("asinh", x); }
Array acosh(const Array& x) { return elementary("acosh", x); }
Array atanh(const Array& x) { return elementary("atanh", x); }
Array sin_within_pi(const Array& x) { return unary(Map::kSin, x, DType::kFloat32); }
Array cos_within_pi(const Array& x) { return unary(Map::kCos, x, DType::kFloat32); }

Array isnan(const Array& x) { return test("is_nan", x, false); }
Array isinf(const Array& x) { return test("is_inf", x, false); }
Array isfinite(const Array& x) { return test("is_finite", x, true); }
Array signbit(const Array& x) {
  return is_float(real_only("signbit", x.dtype())) ? test("signbit", x, false) : less(x, 0);
}

Array equal(const Operand& a, const Operand& b) { return comparison(Map::kEqual, a, b); }
Array not_equal(const Operand& a, const Operand& b) { return logical_not(equal(a, b)); }
Array less(const Operand& a, const Operand& b) { return comparison(Map::kLess, a, b); }
Array less_equal(const Operand& a, const Operand& b) { return logical_or(less(a, b), equal(a, b)); }
Array greater(const Operand& a, const Operand& b) { return less(b, a); }
Array greater_equal(const Operand& a, const Operand& b) { return less_equal(b, a); }

Array logical_not(const Array& x) { return unary(Map::kNot, x, DType::kBool); }
Array logical_and(const Operand& a, const Operand& b) { return binary(Map::kAnd, a, b, DType::kBool); }
Array logical_or(const Operand& a, const Operand& b) { return binary(Map::kOr, a, b, DType::kBool); }
Array logical_xor(const Operand& a, const Operand& b) { return binary(Map::kXor, a, b, DType::kBool); }

Array bitwise_invert(const Array& x) { return unary(Map::kNot, x, whole_only("bitwise_invert", x.dtype())); }

Array bitwise_and(const Operand& a, const Operand& b) {
  return binary(Map::kAnd, a, b, whole_only("bitwise_and", result_type(a, b)));
}

Array bitwise_or(const Operand& a, const Operand& b) {
  return binary(Map::kOr, a, b, whole_only("bitwise_or", result_type(a, b)));
}

Array bitwise_xor(const Operand& a, const Operand& b) {
  return binary(Map::kXor, a, b, whole_only("bitwise_xor", result_type(a, b)));
}

Array bitwise_left_shift(const Operand& a, const Operand& b) {
  return binary(Function{"shift_left"}, a, b, number_type(whole_only("bitwise_left_shift", result_type(a, b))));
}

Array bitwise_right_shift(const Operand& a, const Operand& b) {
  return binary(Function{"shift_right"}, a, b, number_type(whole_only("bitwise_right_shift", result_type(a, b))));
}

Array where(const Array& condition, const Operand& if_true, const Operand& if_false) {
  const DType dtype = result_type(if_true, if_false);
  return map(Map::kWhere, dtype, {astype(condition, DType::kBool), if_true.as(dtype), if_false.as(dtype)});
}

Array clip(const Array& x, const std::optional<Operand>& low, const std::optional<Operand>& high) {
  const Array raised = low ? maximum(x, *low) : x;
  const Array held = high ? minimum(raised, *high) : raised;
  if (is_float(held.dtype()) && !is_float(x.dtype())) array::refuse("clip with float bounds", x.dtype());
  return astype(held, x.dtype());
}

}  // namespace weft
