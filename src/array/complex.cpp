#include "array/complex.h"

#include <weft/ops.h>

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

Array complex_exp(const Array& x) {
  const Array size = exp(real(x));
  const Array angle = imag(x);
  return make_complex(size * cos(angle), where(angle, size * sin(angle), angle));
}

Array complex_log(const Array& x) { return make_complex(log(abs(x)), atan2(imag(x), real(x))); }

Array complex_sqrt(const Array& x) {
  const Array larger = sqrt(0.5 * abs(real(x)) + 0.5 * abs(x));
  const Array smaller = where(larger, abs(imag(x)) / (2 * larger), 0);
  const Array left = less(real(x), 0);
  return make_complex(where(left, smaller, larger), copysign(where(left, larger, smaller), imag(x)));
}

}  // namespace array
}  // namespace weft
