// Running totals, and their inverse.
#include <weft/ops.h>

#include <algorithm>

#include "array/checks.h"
#include "array/maps.h"
#include "array/rows.h"
#include "base/numbers.h"

namespace weft {
namespace {

using graph::Reduce;
using graph::Routine;

Array after_identity(Reduce op, const Array& rows) {
  return concat({full({rows.shape(0), 1}, op == Reduce::kProduct, rows.dtype()), rows}, 1);
}

/// Each segment of a row starts from the running total of the earlier segments' totals.
Array scan_rows(Reduce op, const Array& x) {
  if (x.size() == 0) return x;
  const int64_t rows = x.shape(0);
  const int64_t length = x.shape(1);
  if (is_complex(x.dtype())) {  // Products, which no reduction has. Each pass doubles the reach of every element.
    Array products = x;
    for (int64_t reach = 1; reach < length; reach *= 2) {
      products = products * concat({full({rows, reach}, 1, x.dtype()), slice(products, 1, 0, length - reach)}, 1);
    }
    return products;
  }
  const int64_t tile = std::clamp<int64_t>(ceil_pow2(length), 4, 4 * Routine::kThreads);
  const int64_t segments = ceil_div(length, tile);
  const Array earlier = reshape(slice(x, 1, 0, (segments - 1) * tile), {rows, segments - 1, tile});
  const Array starts = after_identity(op, scan_rows(op, array::reduce(op, earlier, Axes(std::vector{2}))));
  const int64_t workgroups = ceil_div(rows * segments * tile, 4 * Routine::kThreads);
  return array::routine({"scan", workgroups, {rows, length, segments}, tile, op}, x.shape(), {x, starts}, x.dtype());
}

Array scan(Reduce op, const Array& x, int axis, bool include_initial) {
  const Array totals = array::along_axis(astype(x, array::wide_type(x.dtype())), axis, [&](const Array& rows) {
    return include_initial ? after_identity(op, scan_rows(op, rows)) : scan_rows(op, rows);
  });
  return is_float(x.dtype()) ? astype(totals, x.dtype()) : totals;
}

}  // namespace

Array cumulative_sum(const Array& x, int axis, bool include_initial) {
  if (!is_complex(x.dtype())) return scan(Reduce::kSum, x, axis, include_initial);
  return array::make_complex(cumulative_sum(real(x), axis, include_initial),
                             cumulative_sum(imag(x), axis, include_initial));
}

Array cumulative_prod(const Array& x, int axis, bool include_initial) {
  return scan(Reduce::kProduct, x, axis, include_initial);
}

Array diff(const Array& x, int axis, int order) {
  if (order < 0) fail<ShapeError>("a difference cannot have the order {}", order);
  Array result = x;
  for (int64_t size = x.shape(axis); order > 0 && size > 0; --order, --size) {
    const Array later = slice(result, axis, 1, size);
    const Array earlier = slice(result, axis, 0, size - 1);
    result = x.dtype() == DType::kBool ? logical_xor(later, earlier) : later - earlier;
  }
  return result;
}

}  // namespace weft
