// Operations that rearrange elements. None copies anything until a kernel needs the result in a buffer.
#include <weft/ops.h>

#include <algorithm>
#include <numeric>

#include "array/checks.h"
#include "base/numbers.h"
#include "graph/views.h"

namespace weft {

using array::check_shape;
using array::checked_axis;

std::vector<int> Axes::of(const Array& x) const {
  std::vector<int> axes(list ? list->size() : x.ndim());
  for (size_t i = 0; i < axes.size(); ++i) axes[i] = list ? checked_axis(x, (*list)[i]) : i;
  if (std::ranges::any_of(axes, [&](int axis) { return std::ranges::count(axes, axis) > 1; }))
    fail<ShapeError>("the axes {} repeat", *list);
  return axes;
}

Array reshape(const Array& x, Shape shape) {
  if (shape == x.shape()) return x;
  Shape sizes = shape;
  const auto open = std::ranges::find(sizes, -1);
  if (open != sizes.end()) *open = 1;
  check_shape(sizes);
  const bool ambiguous = open != sizes.end() && graph::count_of(sizes) == 0;
  if (open != sizes.end() && !ambiguous) *open = x.size() / graph::count_of(sizes);
  if (ambiguous || graph::count_of(sizes) != x.size()) fail<ShapeError>("cannot reshape {} into {}", x.shape(), shape);
  return Array(graph::reshape(x.node(), std::move(sizes)));
}

Array broadcast_to(const Array& x, Shape shape) {
  if (shape == x.shape()) return x;
  check_shape(shape);
  const auto stretches = [](int64_t from, int64_t to) { return from == to || from == 1; };
  if (x.shape().size() > shape.size() || !std::equal(x.shape().rbegin(), x.shape().rend(), shape.rbegin(), stretches)) {
    fail<ShapeError>("cannot broadcast {} to {}", x.shape(), shape);
  }
  return Array(graph::broadcast(x.node(), std::move(shape)));
}

Array permute_dims(const Array& x, const std::vector<int>& axes) {
  std::vector<size_t> order(axes.size());
  std::ranges::transform(axes, order.begin(), [&](int axis) { return checked_axis(x, axis); });
  std::vector<size_t> all(x.shape().size());
  std::iota(all.begin(), all.end(), 0);
  if (!std::ranges::is_permutation(order, all)) fail<ShapeError>("{} is no order for the axes of {}", axes, x.shape());
  return Array(graph::permute(x.node(), order));
}

Array slice(const Array& x, int axis, int64_t start, int64_t stop, int64_t step) {
  if (start < 0 || stop < start || stop > x.shape(axis) || step < 1) {
    fail<ShapeError>("cannot slice {}:{}:{} from axis {} of {}", start, stop, step, axis, x.shape());
  }
  return Array(graph::slice(x.node(), checked_axis(x, axis), start, ceil_div(stop - start, step), step));
}

Array flip(const Array& x, const Axes& axes) {
  graph::NodePtr node = x.node();
  for (const int axis : axes.of(x)) node = graph::slice(node, axis, x.shape(axis) - 1, x.shape(axis), -1);
  return Array(node);
}

Array concat(const std::vector<Array>& arrays, int axis) {
  constexpr size_t kMostParts = 4;  // In one node, so that any device can bind them.
  if (arrays.empty()) fail<ShapeError>("concat needs at least one array");
  if (arrays.size() > kMostParts) {
    const auto middle = arrays.begin() + std::ssize(arrays) / 2;
    return concat({concat({arrays.begin(), middle}, axis), concat({middle, arrays.end()}, axis)}, axis);
  }
  const size_t along = checked_axis(arrays[0], axis);
  DType dtype = DType::kBool;
  for (const Array& part : arrays) dtype = promote(dtype, part.dtype());
  Shape shape = arrays[0].shape();
  shape[along] = 0;
  std::vector<graph::NodePtr> parts;
  for (const Array& part : arrays) {
    Shape others = part.shape();
    if (others.size() == shape.size()) others[along] = shape[along];
    if (others != shape)
      fail<ShapeError>("cannot concat {} and {} along axis {}", arrays[0].shape(), part.shape(), axis);
    shape[along] += part.shape()[along];
    if (part.size() > 0) parts.push_back(astype(part, dtype).node());
  }
  check_shape(shape);
  if (parts.empty()) return full(shape, 0, dtype);
  return Array(parts.size() == 1 ? parts[0] : graph::make_node(graph::Concat{along}, dtype, shape, parts));
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape shape = a.size() >= b.size() ? a : b;
  for (size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
    const int64_t first = a[a.size() - back];
    const int64_t second = b[b.size() - back];
    if (first != second && first != 1 && second != 1) fail<ShapeError>("shapes {} and {} do not broadcast", a, b);
    shape[shape.size() - back] = first == 1 ? second : first;
  }
  return shape;
}

Array moveaxis(const Array& x, const Axes& source, const Axes& destination) {
  const std::vector<int> from = source.of(x);
  const std::vector<int> to = destination.of(x);
  if (from.size() != to.size()) fail<ShapeError>("cannot move the axes {} to {}", from, to);
  if (from == to) return x;
  std::vector<int> order(x.ndim(), -1);
  for (size_t i = 0; i < from.size(); ++i) order[to[i]] = from[i];
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (std::ranges::find(from, axis) == from.end()) *std::ranges::find(order, -1) = axis;
  }
  return permute_dims(x, order);
}

Array matrix_transpose(const Array& x) { return moveaxis(x, -1, -2); }

Array expand_dims(const Array& x, int axis) {
  if (axis < -x.ndim() - 1 || axis > x.ndim()) fail<ShapeError>("cannot add an axis {} to {}", axis, x.shape());
  Shape shape = x.shape();
  shape.insert((axis < 0 ? shape.end() + 1 : shape.begin()) + axis, 1);
  return reshape(x, shape);
}

Array squeeze(const Array& x, const Axes& axes) {
  Shape shape = x.shape();
  for (const int axis : axes.of(x)) {
    if (shape[axis] != 1) fail<ShapeError>("cannot squeeze axis {} of {}", axis, x.shape());
    shape[axis] = -1;
  }
  std::erase(shape, -1);
  return reshape(x, shape);
}

Array stack(const std::vector<Array>& arrays, int axis) {
  std::vector<Array> parts;
  for (const Array& x : arrays) {
    if (x.shape() != arrays[0].shape()) fail<ShapeError>("cannot stack {} and {}", arrays[0].shape(), x.shape());
    parts.push_back(expand_dims(x, axis));
  }
  return concat(parts, axis);
}

std::vector<Array> unstack(const Array& x, int axis) {
  std::vector<Array> parts;
  parts.reserve(x.shape(axis));
  for (int64_t i = 0; i < x.shape(axis); ++i) parts.push_back(squeeze(slice(x, axis, i, i + 1), axis));
  return parts;
}

Array roll(const Array& x, int64_t shift, int axis) {
  const int64_t size = x.shape(axis);
  if (size == 0) return x;
  const int64_t cut = (size - shift % size) % size;
  return concat({slice(x, axis, cut, size), slice(x, axis, 0, cut)}, axis);
}

Array tile(const Array& x, const Shape& repetitions) {
  const size_t rank = std::max(x.shape().size(), repetitions.size());
  const auto at = [&](const Shape& sizes, size_t axis) {
    return axis + sizes.size() < rank ? 1 : sizes[axis + sizes.size() - rank];
  };
  check_shape(repetitions);
  Shape spaced, spread, result;
  for (size_t axis = 0; axis < rank; ++axis) {
    spaced.insert(spaced.end(), {1, at(x.shape(), axis)});
    spread.insert(spread.end(), {at(repetitions, axis), at(x.shape(), axis)});
    result.push_back(at(repetitions, axis) * at(x.shape(), axis));
  }
  return reshape(broadcast_to(reshape(x, spaced), spread), result);
}

Array repeat(const Array& x, int64_t repeats, int axis) {
  const int along = checked_axis(x, axis);
  Shape shape = x.shape();
  shape.insert(shape.begin() + along + 1, repeats);
  const Array spread = broadcast_to(expand_dims(x, along + 1), shape);
  shape.erase(shape.begin() + along + 1);
  shape[along] *= repeats;
  return reshape(spread, shape);
}

Array repeat(const Array& x, const Array& repeats, int axis) {
  if (!is_integer(repeats.dtype())) array::refuse("a count of repeats", repeats.dtype());
  const Array counts = astype(broadcast_to(repeats, {x.shape(axis)}), DType::kInt64);
  if (any(less(counts, 0)).to_vector<int32_t>()[0] != 0) fail<ShapeError>("a count of repeats is negative");
  const Array places = astype(arange(sum(counts).to_vector<int64_t>()[0]), DType::kInt64);
  return take(x, searchsorted(cumulative_sum(counts, 0), places, Side::kRight), axis, Bounds::kClip);
}

}  // namespace weft
