#include "array/complex.h"

#include <weft/ops.h>

#include <cmath>
#include <map>
#include <numbers>

#include "array/maps.h"

namespace weft {

using array::make_complex;

Array real(const Array& x) {
  return is_complex(x.dtype()) ? array::map(graph::Map::kReal, real_type(x.dtype()), {x}) : x;
}

Array imag(const Array& x) {
  return is_complex(x.dtype()) ? array::map(graph::Map::kImag, real_type(x.dtype()), {x})
                               : full(x.shape(), 0, x.dtype());
}

Array conj(const Array& x) { return is_complex(x.dtype()) ? make_complex(real(x), -imag(x)) : x; }

namespace array {

Array complex_multiply(const Array& a, const Array& b) {
  return make_complex(real(a) * real(b) - imag(a) * imag(b), real(a) * imag(b) + imag(a) * real(b));
}

// Smith's method: the divisor is scaled by its larger part, so that no square overflows.
Array complex_divide(const Array& a, const Array& b) {
  const Array steep = less(abs(real(b)), abs(imag(b)));
  const Array larger = where(steep, imag(b), real(b));
  const Array smaller = where(steep, real(b), imag(b));
  const Array ratio = where(b, smaller / larger, 0);
  const Array size = where(b, larger + smaller * ratio, 0);
  return make_complex(where(steep, real(a) * ratio + imag(a), real(a) + imag(a) * ratio) / size,
                      where(steep, imag(a) * ratio - real(a), imag(a) - real(a) * ratio) / size);
}

Array complex_pow(const Array& a, const Array& b) {
  return where(b, where(logical_or(a, less_equal(real(b), 0)), exp(b * log(a)), 0), 1);
}

namespace {

Array times_i(const Array& z) { return make_complex(-imag(z), real(z)); }
Array over_i(const Array& z) { return make_complex(imag(z), -real(z)); }
Array scaled(const Array& z, double factor) { return make_complex(real(z) * factor, imag(z) * factor); }

/// The logarithm of x + iy. `excess` is x - 1, with the digits that the real part needs near the unit circle.
Array log_of(const Array& x, const Array& excess, const Array& y) {
  const Array size = hypot(x, y);
  const Array near_circle = 0.5 * log1p(excess * (excess + 2) + y * y);
  return make_complex(where(less(abs(size - 1), 0.25), near_circle, log(size)), atan2(y, x));
}

// The choices in these functions follow C's rules for infinities and NaN.

/// a cos y + ib sin y, where a and b are exponential in x. A zero or an infinity that x makes exactly survives any y.
Array turned(const Array& a, const Array& b, const Array& x, const Array& y) {
  const Array exact = logical_and(logical_not(isfinite(y)), logical_or(isinf(x), equal(x, 0)));
  const Array height = where(y, b * sin(y), copysign(1, b) * y);
  return make_complex(where(logical_and(exact, logical_or(isinf(a), equal(a, 0))), a, a * cos(y)),
                      where(logical_and(exact, equal(b, 0)), b, height));
}

Array root(const Array& z) {
  const Array larger = where(isinf(imag(z)), INFINITY, sqrt(0.5 * abs(real(z)) + 0.5 * abs(z)));
  const Array smaller = where(isinf(imag(z)), INFINITY, where(larger, abs(imag(z)) / (2 * larger), 0));
  const Array left = less(real(z), 0);
  return make_complex(where(left, smaller, larger), copysign(where(left, larger, smaller), imag(z)));
}

// This and the next follow Kahan, "Branch cuts for complex elementary functions".
Array hyperbolic_tangent(const Array& z) {
  const Array tangent = tan(imag(z));
  const Array secant_squared = 1 + square(tangent);
  const Array sine = sinh(clip(real(z), -20, 20));
  const Array divisor = 1 + secant_squared * square(sine);
  const Array finite = make_complex(where(real(z), secant_squared * hypot(1, sine) * sine / divisor, real(z)),
                                    where(imag(z), tangent / divisor, imag(z)));
  return where(isinf(real(z)), make_complex(copysign(1, real(z)), copysign(0, tangent)), finite);
}

Array inverse_sine(const Array& z, bool cosine) {
  const Array a = root(make_complex(1 - real(z), -imag(z)));
  const Array b = root(make_complex(1 + real(z), imag(z)));
  const Array far = isinf(z);
  const Array height = where(far, copysign(INFINITY, imag(z)), asinh(real(a) * imag(b) - imag(a) * real(b)));
  if (cosine) {
    const Array angle = where(far, atan2(abs(imag(z)), real(z)), 2 * atan2(real(a), real(b)));
    return make_complex(where(real(z), angle, std::numbers::pi / 2), -height);
  }
  return make_complex(where(real(z), atan2(real(z), where(far, abs(imag(z)), real(a * b))), real(z)), height);
}

}  // namespace

Array complex_function(std::string_view name, const Array& z) {
  using In = const Array&;
  static const std::map<std::string_view, Array (*)(In z, In x, In y)> kFunctions{
      {"sqrt", [](In z, In, In) { return root(z); }},
      {"exp", [](In, In x, In y) { return turned(exp(x), exp(x), x, y); }},
      {"expm1",
       [](In z, In x, In y) {
         const Array power = exp(z);
         return make_complex(where(isinf(x), real(power) - 1, expm1(x) * cos(y) - 2 * square(sin(y / 2))), imag(power));
       }},
      {"log", [](In, In x, In y) { return log_of(x, x - 1, y); }},
      {"log1p", [](In, In x, In y) { return log_of(x + 1, x, y); }},
      {"log2", [](In z, In, In) { return scaled(log(z), std::numbers::log2e); }},
      {"log10", [](In z, In, In) { return scaled(log(z), std::numbers::log10e); }},
      {"sinh", [](In, In x, In y) { return turned(sinh(x), cosh(x), x, y); }},
      {"cosh", [](In, In x, In y) { return turned(cosh(x), sinh(x), x, y); }},
      {"tanh", [](In z, In, In) { return hyperbolic_tangent(z); }},
      {"sin", [](In z, In, In) { return over_i(sinh(times_i(z))); }},
      {"cos", [](In z, In, In) { return cosh(times_i(z)); }},
      {"tan", [](In z, In, In) { return over_i(tanh(times_i(z))); }},
      {"asin", [](In z, In, In) { return inverse_sine(z, false); }},
      {"acos", [](In z, In, In) { return inverse_sine(z, true); }},
      {"atan", [](In z, In, In) { return over_i(atanh(times_i(z))); }},
      {"asinh", [](In z, In, In) { return over_i(asin(times_i(z))); }},
      {"acosh",
       [](In z, In, In y) {
         const Array angle = acos(z);
         return make_complex(abs(imag(angle)), copysign(real(angle), y));
       }},
      {"atanh",
       [](In z, In x, In y) {
         const Array stretch = log1p(4 * (abs(x) / hypot(1 - abs(x), y)) / hypot(1 - abs(x), y));
         const Array angle = where(isinf(y), copysign(std::numbers::pi, y), atan2(y, 1 + x) + atan2(y, 1 - x));
         return make_complex(copysign(where(logical_or(isinf(z), equal(x, 0)), 0, 0.25 * stretch), x), 0.5 * angle);
       }},
  };
  return kFunctions.at(name)(z, real(z), imag(z));
}

}  // namespace array
}  // namespace weft
