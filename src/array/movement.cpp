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

Array reshape(const Array& x, Shape shape) {
  Shape sizes = shape;
  const auto open = std::ranges::find(sizes, -1);
  if (open != sizes.end()) *open = 1;
  check_shape(sizes);
  if (open != sizes.end() && graph::count_of(sizes) > 0) *open = x.size() / graph::count_of(sizes);
  if (graph::count_of(sizes) != x.size()) fail<ShapeError>("cannot reshape {} into {}", x.shape(), shape);
  return Array(graph::reshape(x.node(), std::move(sizes)));
}

Array broadcast_to(const Array& x, Shape shape) {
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

Array flip(const Array& x, int axis) {
  return Array(graph::slice(x.node(), checked_axis(x, axis), x.shape(axis) - 1, x.shape(axis), -1));
}

Array concat(const std::vector<Array>& arrays, int axis) {
  constexpr size_t kMostParts = 4;  // In one node, so that any device can bind them.
  if (arrays.empty()) fail<ShapeError>("concat needs at least one array");
  if (arrays.size() > kMostParts) {
    const auto middle = arrays.begin() + std::ssize(arrays) / 2;
    return concat({concat({arrays.begin(), middle}, axis), concat({middle, arrays.end()}, axis)}, axis);
  }
  const size_t along = checked_axis(arrays[0], axis);
  const DType dtype = std::ranges::max(arrays, {}, &Array::dtype).dtype();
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

Array take(const Array& table, const Array& indices) {
  if (is_float(indices.dtype())) fail<ShapeError>("take needs integer indices, not {}", name_of(indices.dtype()));
  if (table.shape(0) == 0 && indices.size() > 0) fail<ShapeError>("cannot take from the shape {}", table.shape());
  Shape shape = indices.shape();
  shape.insert(shape.end(), table.shape().begin() + 1, table.shape().end());
  check_shape(shape);
  if (graph::count_of(shape) == 0) return full(shape, 0, table.dtype());
  return Array(
      graph::make_node(graph::Gather{}, table.dtype(), shape, {table.node(), astype(indices, DType::kInt32).node()}));
}

}  // namespace weft
