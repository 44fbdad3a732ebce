#include <weft/ops.h>

#include <algorithm>

#include "array/checks.h"
#include "array/maps.h"
#include "array/rows.h"

namespace weft {
namespace {

using array::float_type;
using array::make_complex;
using array::reduce;
using array::wide_type;
using graph::Reduce;

Array widened(const Array& x) { return astype(x, wide_type(x.dtype())); }
Array as_wide_float(const Array& x) { return astype(x, wide_type(float_type(x.dtype()))); }
Axes kept(const Axes& axes) { return {axes.list, true}; }

double count_over(const Array& x, const Axes& axes) {
  double count = 1;
  for (const int axis : axes.of(x)) count *= static_cast<double>(x.shape(axis));
  return count;
}

Array total(Reduce op, const Array& x, const Axes& axes) {
  const Array result = reduce(op, widened(x), axes);
  return is_float(x.dtype()) ? astype(result, x.dtype()) : result;
}

/// Floats are compared by their keys, since a device's own maximum may drop NaN.
Array extreme(std::string_view name, Reduce op, const Array& x, const Axes& axes) {
  if (is_complex(x.dtype())) array::refuse(name, x.dtype());
  if (!is_float(x.dtype())) return astype(reduce(op, widened(x), axes), x.dtype());
  if (op == Reduce::kMin) return -max(-x, axes);
  return array::from_keys(reduce(op, array::to_keys(x), axes), x.dtype());
}

Array first_greatest(const Array& keys, const Axes& axes) {
  Shape shape(keys.ndim(), 1);
  for (const int axis : axes.of(keys)) shape[axis] = keys.shape(axis);
  const Array places = reshape(arange(graph::count_of(shape)), shape);
  if (keys.dtype() == DType::kUint32) {  // One pass does, with each place under its key.
    const Array ranked = array::map(graph::Function{"join"}, DType::kUint64, {bitwise_invert(places), keys});
    return bitwise_invert(astype(reduce(Reduce::kMax, ranked, axes), DType::kInt32));
  }
  return min(where(equal(keys, max(keys, kept(axes))), places, INT32_MAX), axes);
}

}  // namespace

Array sum(const Array& x, const Axes& axes) {
  return is_complex(x.dtype()) ? make_complex(sum(real(x), axes), sum(imag(x), axes)) : total(Reduce::kSum, x, axes);
}

Array prod(const Array& x, const Axes& axes) {
  if (!is_complex(x.dtype())) return total(Reduce::kProduct, x, axes);
  Array product = x;
  for (const int axis : axes.of(x)) {
    product = slice(cumulative_prod(product, axis, true), axis, x.shape(axis), x.shape(axis) + 1);
  }
  return axes.keep ? product : squeeze(product, axes);
}

Array mean(const Array& x, const Axes& axes) {
  if (is_complex(x.dtype())) return make_complex(mean(real(x), axes), mean(imag(x), axes));
  return astype(sum(as_wide_float(x), axes) / count_over(x, axes), float_type(x.dtype()));
}

Array var(const Array& x, const Axes& axes, double correction) {
  if (is_complex(x.dtype())) return var(real(x), axes, correction) + var(imag(x), axes, correction);
  const Array wide = as_wide_float(x);
  const Array squares = sum(square(wide - mean(wide, kept(axes))), axes);
  return astype(squares / std::max(count_over(x, axes) - correction, 0.0), float_type(x.dtype()));
}

Array stddev(const Array& x, const Axes& axes, double correction) {
  return astype(sqrt(var(as_wide_float(x), axes, correction)), real_type(float_type(x.dtype())));
}

Array count_nonzero(const Array& x, const Axes& axes) { return sum(astype(x, DType::kBool), axes); }
Array any(const Array& x, const Axes& axes) { return astype(count_nonzero(x, axes), DType::kBool); }
Array all(const Array& x, const Axes& axes) { return logical_not(count_nonzero(logical_not(x), axes)); }

Array max(const Array& x, const Axes& axes) { return extreme("max", Reduce::kMax, x, axes); }
Array min(const Array& x, const Axes& axes) { return extreme("min", Reduce::kMin, x, axes); }
Array argmax(const Array& x, const Axes& axes) { return first_greatest(array::order_keys(x, "argmax"), axes); }

Array argmin(const Array& x, const Axes& axes) {
  return first_greatest(array::order_keys(x.dtype() > DType::kInt64 ? -x : bitwise_invert(x), "argmin"), axes);
}

Array softmax(const Array& x, const Axes& axes) {
  if (is_complex(x.dtype())) array::refuse("softmax", x.dtype());
  const Array wide = as_wide_float(x);
  if (count_over(x, axes) == 0) return astype(x, float_type(x.dtype()));
  // A NaN that the maximum drops still reaches the sum.
  const Array powers = exp(wide - reduce(Reduce::kMax, wide, kept(axes)));
  return astype(powers / sum(powers, kept(axes)), float_type(x.dtype()));
}

}  // namespace weft
