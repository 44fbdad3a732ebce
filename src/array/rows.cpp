#include "array/rows.h"

#include <weft/ops.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "array/checks.h"
#include "base/numbers.h"
#include "compile/wgsl_ops.h"
#include "graph/views.h"

namespace weft::array {
namespace {

using graph::Reduce;

/// Fewer rows than this leave the device idle, if they are longer than this.
constexpr int64_t kFewRows = 256;
constexpr int64_t kLongRow = 16384;
constexpr int64_t kRowChunk = 8192;

/// Reduces the middle axis of x, whose elements are taken as [outer, length, inner], in one kernel.
Array reduce_at_once(Reduce op, const Array& x, int64_t length, int64_t inner, Shape shape) {
  const int64_t outer = x.size() / (length * inner);
  const graph::NodePtr rows = graph::view(x.node(), {outer, inner, length}, {{length * inner, 1, inner}});
  return Array(graph::reshape(graph::make_node(op, x.dtype(), {outer, inner, 1}, {rows}), std::move(shape)));
}

/// The same, where long ones go in chunks, and then the chunks' results.
Array reduce_middle(Reduce op, const Array& x, int64_t length, int64_t inner, Shape shape) {
  if (length == 1) return reshape(x, std::move(shape));
  const int64_t count = x.size() / length;
  const bool columns = inner >= graph::kNarrowestColumns;
  if (columns ? length <= graph::kLongestColumn : length <= kLongRow || count >= kFewRows)
    return reduce_at_once(op, x, length, inner, std::move(shape));
  // A column's thread waits for each batch of loads, so two levels are best when they are about equally long.
  const int64_t balanced = std::min(round_up(static_cast<int64_t>(std::sqrt(length)) + 1, 8), graph::kLongestColumn);
  const Array totals = reduce_chunks(op, reshape(x, {count / inner, length, inner}), columns ? balanced : kRowChunk);
  return reduce_middle(op, totals, totals.shape(1), inner, std::move(shape));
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

Array identity_of(Reduce op, DType dtype, Shape shape) {
  return Array(graph::make_node(graph::Constant{compile::identity_bits(op, dtype)}, dtype, std::move(shape)));
}

Array reduce_chunks(Reduce op, const Array& x, int64_t chunk) {
  const int64_t chunks = ceil_div(x.shape(1), chunk);
  const Array padding = identity_of(op, x.dtype(), {x.shape(0), chunks * chunk - x.shape(1), x.shape(2)});
  return reduce_middle(op, concat({x, padding}, 1), chunk, x.shape(2), {x.shape(0), chunks, x.shape(2)});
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
  if (along.empty()) return x;
  const int64_t inner = graph::count_of(std::span(kept).subspan(along.back() + 1));
  for (size_t i = along.size(); !axes.keep && i-- > 0;) kept.erase(kept.begin() + along[i]);
  if (x.size() == 0) return identity_of(op, x.dtype(), std::move(kept));

  // The axes are gathered at the last of them, which leaves the order of memory as it is after that.
  std::vector<int> places(along.size());
  std::iota(places.begin(), places.end(), along.back() + 1 - std::ssize(along));
  return reduce_middle(op, places == along ? x : moveaxis(x, Axes(along), Axes(places)), length, inner,
                       std::move(kept));
}

Array routine(const graph::Routine& op, const Shape& shape, const std::vector<Array>& inputs, DType dtype) {
  check_shape(shape);
  if (graph::count_of(shape) == 0) return full(shape, 0, dtype);
  std::vector<graph::NodePtr> nodes(inputs.size());
  std::ranges::transform(inputs, nodes.begin(), &Array::node);
  return Array(graph::make_node(op, dtype, shape, std::move(nodes)));
}

}  // namespace weft::array
