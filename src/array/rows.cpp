#include "array/rows.h"

#include <weft/ops.h>

#include <algorithm>
#include <utility>

#include "array/checks.h"

namespace weft::array {
namespace {

using graph::Reduce;

/// Fewer rows than this leave the device idle, if they are longer than this.
constexpr int64_t kFewRows = 256;
constexpr int64_t kLongRow = 32768;
constexpr int64_t kRowChunk = 8192;

/// Reduces the middle axis of [outer, length, inner]. Long ones go in chunks, and then the chunks' results.
Array reduce_middle(Reduce op, const Array& x) {
  const int64_t outer = x.shape(0);
  const int64_t length = x.shape(1);
  const int64_t inner = x.shape(2);
  if (length == 1) return x;
  const bool columns = inner >= graph::kNarrowestColumns;
  if (columns ? length <= graph::kLongestColumn : length <= kLongRow || outer * inner >= kFewRows) {
    const Array rows = permute_dims(x, {0, 2, 1});
    return reshape(Array(graph::make_node(op, x.dtype(), {outer, inner, 1}, {rows.node()})), {outer, 1, inner});
  }
  const int64_t chunk = columns ? graph::kLongestColumn : kRowChunk;
  const int64_t whole = length / chunk * chunk;
  const Array totals = reduce_middle(op, reshape(slice(x, 1, 0, whole), {-1, chunk, inner}));
  std::vector parts{reshape(totals, {outer, -1, inner})};
  if (whole < length) parts.push_back(reduce_middle(op, slice(x, 1, whole, length)));
  return reduce_middle(op, concat(parts, 1));
}

}  // namespace

Array along_axis(const Array& x, int axis, const std::function<Array(const Array&)>& of_rows) {
  const Array moved = moveaxis(x, axis, -1);
  Shape shape = moved.shape();
  const Array result =
      of_rows(reshape(moved, {graph::count_of(std::span(shape).first(shape.size() - 1)), shape.back()}));
  shape.back() = result.shape(1);
  return moveaxis(reshape(result, shape), -1, axis);
}

Array reduce(Reduce op, const Array& x, const Axes& axes) {
  std::vector<int> along = axes.of(x);
  std::ranges::sort(along);
  Shape kept = x.shape();
  int64_t length = 1;
  for (const int axis : along) length *= std::exchange(kept[axis], 1);
  if (length == 0 && (op == Reduce::kMax || op == Reduce::kMin)) {
    fail<ShapeError>("the axes {} of {} have no extreme", along, x.shape());
  }
  const auto shaped = [&](const Array& result) { return axes.keep ? result : squeeze(result, Axes(along)); };
  if (x.size() == 0) return shaped(full(kept, op == Reduce::kProduct, x.dtype()));
  if (along.empty()) return x;

  // The axes are gathered at the last of them, which leaves the order of memory as it is after that.
  std::vector<int> places(along.size());
  for (size_t i = 0; i < places.size(); ++i) places[places.size() - 1 - i] = along.back() - static_cast<int>(i);
  const int64_t inner = graph::count_of(std::span(kept).subspan(along.back() + 1));
  return shaped(reshape(reduce_middle(op, reshape(moveaxis(x, Axes(along), Axes(places)), {-1, length, inner})), kept));
}

Array routine(const graph::Routine& op, const Shape& shape, const std::vector<Array>& inputs, DType dtype) {
  check_shape(shape);
  if (graph::count_of(shape) == 0) return full(shape, 0, dtype);
  std::vector<graph::NodePtr> nodes(inputs.size());
  std::ranges::transform(inputs, nodes.begin(), &Array::node);
  return Array(graph::make_node(op, dtype, shape, std::move(nodes)));
}

}  // namespace weft::array
