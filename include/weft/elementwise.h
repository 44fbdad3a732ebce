// Functions of single elements, with broadcasting, and NumPy's results for zeros, infinities and NaN.
#pragma once

#include <weft/arguments.h>

namespace weft {

/// Integers wrap around. A float becomes the nearest integer toward 0 that the type holds, and NaN becomes 0.
[[nodiscard]] Array astype(const Array& x, DType dtype);

/// Integers wrap around. `/` always gives floats, and the other divisions of an integer by 0 give 0.
[[nodiscard]] Array operator-(const Array& x);
[[nodiscard]] Array operator+(const Operand& a, const Operand& b);
[[nodiscard]] Array operator-(const Operand& a, const Operand& b);
[[nodiscard]] Array operator*(const Operand& a, const Operand& b);
[[nodiscard]] Array operator/(const Operand& a, const Operand& b);
[[nodiscard]] Array floor_divide(const Operand& a, const Operand& b);
[[nodiscard]] Array remainder(const Operand& a, const Operand& b);
[[nodiscard]] Array pow(const Operand& a, const Operand& b);
[[nodiscard]] Array maximum(const Operand& a, const Operand& b);
[[nodiscard]] Array minimum(const Operand& a, const Operand& b);
[[nodiscard]] Array copysign(const Operand& a, const Operand& b);
[[nodiscard]] Array nextafter(const Operand& a, const Operand& b);
[[nodiscard]] Array hypot(const Operand& a, const Operand& b);
[[nodiscard]] Array logaddexp(const Operand& a, const Operand& b);
[[nodiscard]] Array atan2(const Operand& a, const Operand& b);

[[nodiscard]] Array abs(const Array& x);
[[nodiscard]] Array sign(const Array& x);
[[nodiscard]] Array square(const Array& x);
[[nodiscard]] Array reciprocal(const Array& x);
[[nodiscard]] Array floor(const Array& x);
[[nodiscard]] Array ceil(const Array& x);
[[nodiscard]] Array trunc(const Array& x);
/// Ties go to the even number.
[[nodiscard]] Array round(const Array& x);

[[nodiscard]] Array sqrt(const Array& x);
[[nodiscard]] Array rsqrt(const Array& x);
[[nodiscard]] Array exp(const Array& x);
[[nodiscard]] Array expm1(const Array& x);
[[nodiscard]] Array log(const Array& x);
[[nodiscard]] Array log1p(const Array& x);
[[nodiscard]] Array log2(const Array& x);
[[nodiscard]] Array log10(const Array& x);
[[nodiscard]] Array sin(const Array& x);
[[nodiscard]] Array cos(const Array& x);
[[nodiscard]] Array tan(const Array& x);
[[nodiscard]] Array asin(const Array& x);
[[nodiscard]] Array acos(const Array& x);
[[nodiscard]] Array atan(const Array& x);
[[nodiscard]] Array sinh(const Array& x);
[[nodiscard]] Array cosh(const Array& x);
[[nodiscard]] Array tanh(const Array& x);
[[nodiscard]] Array asinh(const Array& x);
[[nodiscard]] Array acosh(const Array& x);
[[nodiscard]] Array atanh(const Array& x);
/// The device's own, for f32 from -π to π. They are quicker, and good to about 2^-11 at worst.
[[nodiscard]] Array sin_within_pi(const Array& x);
[[nodiscard]] Array cos_within_pi(const Array& x);

[[nodiscard]] Array real(const Array& x);
[[nodiscard]] Array imag(const Array& x);
[[nodiscard]] Array conj(const Array& x);

[[nodiscard]] Array isnan(const Array& x);
[[nodiscard]] Array isinf(const Array& x);
[[nodiscard]] Array isfinite(const Array& x);
[[nodiscard]] Array signbit(const Array& x);
[[nodiscard]] Array equal(const Operand& a, const Operand& b);
[[nodiscard]] Array not_equal(const Operand& a, const Operand& b);
[[nodiscard]] Array less(const Operand& a, const Operand& b);
[[nodiscard]] Array less_equal(const Operand& a, const Operand& b);
[[nodiscard]] Array greater(const Operand& a, const Operand& b);
[[nodiscard]] Array greater_equal(const Operand& a, const Operand& b);

[[nodiscard]] Array logical_not(const Array& x);
[[nodiscard]] Array logical_and(const Operand& a, const Operand& b);
[[nodiscard]] Array logical_or(const Operand& a, const Operand& b);
[[nodiscard]] Array logical_xor(const Operand& a, const Operand& b);
[[nodiscard]] Array bitwise_invert(const Array& x);
[[nodiscard]] Array bitwise_and(const Operand& a, const Operand& b);
[[nodiscard]] Array bitwise_or(const Operand& a, const Operand& b);
[[nodiscard]] Array bitwise_xor(const Operand& a, const Operand& b);
[[nodiscard]] Array bitwise_left_shift(const Operand& a, const Operand& b);
[[nodiscard]] Array bitwise_right_shift(const Operand& a, const Operand& b);

[[nodiscard]] Array where(const Array& condition, const Operand& if_true, const Operand& if_false);
/// In x's type.
[[nodiscard]] Array clip(const Array& x, const std::optional<Operand>& low, const std::optional<Operand>& high);

}  // namespace weft
