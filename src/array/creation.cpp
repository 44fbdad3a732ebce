#include <weft/ops.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "array/checks.h"
#include "array/maps.h"

namespace weft {
namespace {

using array::make_complex;

/// Each element's column less its row, beside a diagonal that is held within the matrix.
Array offsets_from(int64_t diagonal, int64_t rows, int64_t columns) {
  return arange(columns) - expand_dims(arange(rows), 1) - std::clamp(diagonal, -rows, columns);
}

}  // namespace

bool Scalar::fits(DType dtype) const {
  const int width = 8 * size_of(dtype) - (is_unsigned(dtype) ? 0 : 1);
  if (kind > DType::kInt32) {
    return std::trunc(real) >= (is_unsigned(dtype) ? 0 : -std::ldexp(1, width)) && real < std::ldexp(1, width);
  }
  return real < 0 ? !is_unsigned(dtype) && ~bits >> width == 0 : width == 64 || bits >> width == 0;
}

Array full(Shape shape, Scalar value, DType dtype) {
  array::check_shape(shape);
  if (is_complex(dtype))
    return make_complex(full(shape, value.real, real_type(dtype)), full(shape, value.imag, real_type(dtype)));
  if (is_complex(value.kind)) fail<TypeError>("a complex number does not fit in {}", name_of(dtype));
  if (is_float(dtype) && size_of(dtype) == 2) return astype(full(std::move(shape), value), dtype);
  uint64_t bits = value.real != 0 ? 1 : 0;
  if (dtype == DType::kFloat32) bits = std::bit_cast<uint32_t>(static_cast<float>(value.real));
  if (dtype == DType::kFloat64) bits = std::bit_cast<uint64_t>(value.real);
  if (is_integer(dtype)) {
    if (!value.fits(dtype)) fail<ShapeError>("{} does not fit in {}", value.real, name_of(dtype));
    const auto size = is_float(value.kind) ? static_cast<uint64_t>(std::abs(value.real)) : 0;
    bits = !is_float(value.kind) ? value.bits : value.real < 0 ? 0 - size : size;
  }
  return Array(graph::make_node(graph::Constant{bits}, dtype, std::move(shape)));
}

Array arange(int64_t count) {
  if (count < 0 || count > INT32_MAX) fail<ShapeError>("cannot number {} elements in int32", count);
  return Array(graph::make_node(graph::Iota{}, DType::kInt32, {count}));
}

Array arange(Scalar start, Scalar stop, Scalar step, DType dtype) {
  const DType kind = std::max({start.kind, stop.kind, step.kind});
  if (is_complex(kind) || dtype == DType::kBool) array::refuse("arange", is_complex(kind) ? kind : dtype);
  // Doubles cannot tell large integers apart, so near ones are subtracted as integers.
  const bool exact = !is_float(kind) && std::abs(stop.real - start.real) < 0x1p62;
  const double span =
      exact ? static_cast<double>(static_cast<int64_t>(stop.bits - start.bits)) : stop.real - start.real;
  const double count = std::max(std::ceil(span / step.real), 0.0);
  if (step.real == 0 || !(count <= INT32_MAX)) {
    fail<ShapeError>("cannot count from {} to {} in steps of {}", start.real, stop.real, step.real);
  }
  const Array steps = arange(static_cast<int64_t>(count));
  if (!is_integer(dtype)) return astype(astype(steps, array::wide_type(dtype)) * step + start, dtype);
  if (is_float(kind)) fail<TypeError>("a range of {} needs whole bounds and steps", name_of(dtype));
  if (count == 0) return astype(steps, dtype);
  Scalar last = start.bits + step.bits * static_cast<uint64_t>(count - 1);
  if (start.real + step.real * (count - 1) < 0) last = static_cast<int64_t>(last.bits);
  if (!last.fits(dtype)) fail<ShapeError>("{} does not fit in {}", last.real, name_of(dtype));
  return astype(steps, dtype) * astype(full({}, step.bits, DType::kUint64), dtype) + start;
}

Array linspace(Scalar start, Scalar stop, int64_t count, DType dtype, bool endpoint) {
  if (dtype <= DType::kInt64) array::refuse("linspace", dtype);
  if (is_complex(dtype)) {
    return make_complex(linspace(start.real, stop.real, count, real_type(dtype), endpoint),
                        linspace(start.imag, stop.imag, count, real_type(dtype), endpoint));
  }
  const double step = (stop.real - start.real) / static_cast<double>(std::max<int64_t>(count - (endpoint ? 1 : 0), 1));
  const Array points = astype(arange(count), array::wide_type(dtype)) * step + start;
  const Array ended = endpoint && count > 1 ? where(equal(arange(count), count - 1), stop, points) : points;
  return astype(ended, dtype);
}

Array eye(int64_t rows, int64_t columns, int64_t diagonal, DType dtype) {
  return astype(equal(offsets_from(diagonal, rows, columns), 0), dtype);
}

Array tril(const Array& x, int64_t diagonal) {
  return where(less_equal(offsets_from(diagonal, x.shape(-2), x.shape(-1)), 0), x, false);
}

Array triu(const Array& x, int64_t diagonal) {
  return where(greater_equal(offsets_from(diagonal, x.shape(-2), x.shape(-1)), 0), x, false);
}

}  // namespace weft
