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

constexpr int64_t kOwnInRow = 7;
constexpr int64_t kOwnInColumn = 8;
/// With this many threads at work, cutting the axis into segments is not worth reading it twice.
constexpr int64_t kEnoughThreads = 32768;

Array after_identity(Reduce op, const Array& x, int axis) {
  Shape shape = x.shape();
  shape[axis] = 1;
  return concat({full(std::move(shape), op == Reduce::kProduct, x.dtype()), x}, axis);
}

Array scan_middle(Reduce op, const Array& x);

/// For each segment of the middle axis, the total of the segments before it.
Array segment_starts(Reduce op, const Array& x, int64_t span) {
  if (span >= x.shape(1)) return array::identity_of(op, x.dtype(), {x.shape(0), 1, x.shape(2)});
  const Array earlier = slice(x, 1, 0, (x.shape(1) - 1) / span * span);
  return after_identity(op, scan_middle(op, array::reduce_chunks(op, earlier, span)), 1);
}

Array scan_rows(Reduce op, const Array& x) {
  const int64_t rows = x.shape(0);
  const int64_t length = x.shape(1);
  const int64_t team = std::min(ceil_pow2(ceil_div(length, kOwnInRow)), Routine::kThreads);
  const int64_t tile = team * kOwnInRow;
  const bool whole = rows * team >= kEnoughThreads || length <= 4 * tile;
  const int64_t span = whole ? length : tile * std::clamp<int64_t>(x.size() / (tile * 4096), 1, 4);
  const int64_t workgroups = ceil_div(rows * ceil_div(length, span) * team, Routine::kThreads);
  return array::routine({"scan", workgroups, {rows, length, span, team}, kOwnInRow, op}, x.shape(),
                        {x, segment_starts(op, x, span)}, x.dtype());
}

Array scan_columns(Reduce op, const Array& x) {
  const int64_t length = x.shape(1);
  const int64_t columns = x.size() / length;
  const bool whole = columns >= kEnoughThreads || length <= graph::kLongestColumn;
  const int64_t span = whole ? length : graph::kLongestColumn / 2;
  const int64_t workgroups = ceil_div(columns * ceil_div(length, span), Routine::kThreads);
  return array::routine({"scan_columns", workgroups, {x.shape(0), length, x.shape(2), span}, kOwnInColumn, op},
                        x.shape(), {x, segment_starts(op, x, span)}, x.dtype());
}

/// Products, which no template has for complex numbers. Each pass doubles the reach of every element.
Array scan_complex(const Array& x) {
  Array products = x;
  for (int64_t reach = 1; reach < x.shape(1); reach *= 2) {
    const Array ones = full({x.shape(0), reach, x.shape(2)}, 1, x.dtype());
    products = products * concat({ones, slice(products, 1, 0, x.shape(1) - reach)}, 1);
  }
  return products;
}

/// Along the middle axis of [outer, length, inner].
Array scan_middle(Reduce op, const Array& x) {
  if (x.size() == 0) return x;
  if (is_complex(x.dtype())) return scan_complex(x);
  if (x.shape(2) == 1) return scan_rows(op, x);
  if (x.shape(2) >= graph::kNarrowestColumns) return scan_columns(op, x);
  return array::along_axis(x, 1, [&](const Array& rows) { return squeeze(scan_rows(op, expand_dims(rows, 2)), 2); });
}

Array scan(Reduce op, const Array& x, int axis, bool include_initial) {
  const size_t along = array::checked_axis(x, axis);
  const std::span<const int64_t> shape = x.shape();
  const Shape blocks{graph::count_of(shape.first(along)), shape[along], graph::count_of(shape.subspan(along + 1))};
  Array totals = reshape(scan_middle(op, reshape(astype(x, array::wide_type(x.dtype())), blocks)), x.shape());
  if (include_initial) totals = after_identity(op, totals, static_cast<int>(along));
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
