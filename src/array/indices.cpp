#include "array/indices.h"

#include <weft/ops.h>

#include <algorithm>
#include <mutex>

#include "array/checks.h"
#include "array/maps.h"
#include "array/program.h"
#include "array/ranges.h"

namespace weft {
namespace array {
namespace {

/// Copying fewer elements costs no more than a dispatch.
constexpr int64_t kLeastInPlace = 65536;

std::mutex ranges_mutex;  // Threads may share the storages that hold them.

/// The least and greatest index. They are kept with the buffer, so that only its first use waits.
Range range_of(const Array& indices) {
  eval({&indices, 1});
  auto& range = storage_of(indices).range;
  if (!range) {
    const Array ends = stack({min(indices), max(indices)}, 0);
    const auto both = (ends.dtype() == DType::kUint64 ? minimum(ends, INT64_MAX) : ends).to_vector<int64_t>();
    range = {both[0], both[1]};
  }
  return *range;
}

}  // namespace

Array checked_indices(const Array& indices, int64_t size, Bounds bounds) {
  if (!is_integer(indices.dtype())) fail<TypeError>("indices must be integers, not {}", name_of(indices.dtype()));
  if (size > INT32_MAX) fail<ShapeError>("cannot index {} entries with int32", size);
  if (indices.size() == 0) return full(indices.shape(), 0, DType::kInt32);
  if (size == 0) fail<IndexError>("cannot index an axis of size 0");
  if (bounds == Bounds::kClip || indices.node()->known == graph::Known::kAtRun) {
    const bool fits = indices.dtype() == DType::kInt32 || size_of(indices.dtype()) < 4;
    return astype(fits ? indices : clip(indices, 0, size - 1), DType::kInt32);
  }
  const std::scoped_lock lock(ranges_mutex);
  const auto within = [&](const Range& range) { return range.first >= -size && range.second < size; };
  const std::optional<Range> bounds_known = bounds_of(*indices.node());
  const bool safe = bounds_known && within(*bounds_known);
  if (!safe && indices.node()->known == graph::Known::kAtCall) {
    fail("indices cannot be checked while a function is traced; use take or take_along_axis, and ask them to clip");
  }
  const auto [low, high] = safe ? *bounds_known : range_of(indices);
  if (!within({low, high}))
    fail<IndexError>("the index {} is outside an axis of size {}", low < -size ? low : high, size);
  const Array narrow = astype(indices, DType::kInt32);
  return low < 0 ? where(less(narrow, 0), narrow + size, narrow) : narrow;
}

Array gather(const Array& table, const Array& indices) {
  Shape shape = indices.shape();
  shape.insert(shape.end(), table.shape().begin() + 1, table.shape().end());
  check_shape(shape);
  if (graph::count_of(shape) == 0) return full(shape, 0, table.dtype());
  return Array(graph::make_node(graph::Gather{}, table.dtype(), shape, {table.node(), indices.node()}));
}

Array scatter(const Array& x, const Array& positions, const Array& values) {
  if (positions.size() == 0 || x.size() == 0) return x;
  // x may be written in place once it is stored, and the values that came from it no longer hold it.
  if (x.size() >= kLeastInPlace && std::max(x.node()->known, values.node()->known) == graph::Known::kNow) {
    const bool apart = 2 * values.size() <= x.size() &&
                       std::ranges::count(graph::topological_order({&values.node(), 1}), x.node()) > 0;
    eval(apart ? std::vector{x, values} : std::vector{x});
  }
  // Threads cannot share a word, so narrow types are widened. The cast is also the copy that is written to.
  const DType dtype = wide_type(x.dtype());
  const Shape flat{x.size()};
  const graph::NodePtr copy = graph::make_node(graph::Map::kCast, dtype, flat, {reshape(x, flat).node()});
  const Array rows = reshape(broadcast_to(astype(values, dtype), positions.shape()), {-1});
  const Array result(
      graph::make_node(graph::Scatter{}, dtype, flat, {copy, reshape(positions, {-1}).node(), rows.node()}));
  return astype(reshape(result, x.shape()), x.dtype());
}

}  // namespace array

Array take(const Array& x, const Array& indices, int axis, Bounds bounds) {
  const int along = array::checked_axis(x, axis);
  const Array entries = array::checked_indices(indices, x.shape(along), bounds);
  if (along == 0) return array::gather(x, entries);
  const Array taken = array::gather(moveaxis(x, along, 0), entries);
  std::vector<int> from(indices.ndim()), to(indices.ndim());
  for (int i = 0; i < indices.ndim(); ++i) to[i] = along + (from[i] = i);
  return moveaxis(taken, Axes(from), Axes(to));
}

Array take_along_axis(const Array& x, const Array& indices, int axis, Bounds bounds) {
  if (indices.ndim() != x.ndim()) fail<ShapeError>("cannot take {} along an axis of {}", indices.shape(), x.shape());
  const int64_t size = x.shape(axis);
  const Array held = clip(array::checked_indices(indices, size, bounds), 0, size - 1);
  if (x.size() == 0 || size == 0) return full((held + sum(astype(x, DType::kBool), axis)).shape(), 0, x.dtype());
  const Array starts = slice(reshape(arange(x.size()), x.shape()), axis, 0, 1);
  const int64_t stride = graph::count_of(std::span(x.shape()).subspan(array::checked_axis(x, axis) + 1));
  return array::gather(reshape(x, {-1}), starts + held * stride);
}

std::vector<Array> nonzero(const Array& x) {
  if (x.ndim() == 0) fail<ShapeError>("nonzero needs at least one axis");
  const Array mask = reshape(astype(x, DType::kBool), {-1});
  const int64_t count = sum(mask).to_vector<int32_t>()[0];
  const Array places = where(mask, cumulative_sum(mask, 0), 0) - 1;
  Array flat = array::scatter(full({count}, 0, DType::kInt32), places, arange(x.size()));
  std::vector<Array> axes(x.ndim(), flat);
  for (int axis = x.ndim() - 1; axis > 0; --axis) {
    axes[axis] = remainder(flat, x.shape(axis));
    axes[0] = flat = floor_divide(flat, x.shape(axis));
  }
  return axes;
}

}  // namespace weft
