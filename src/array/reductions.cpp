#include <weft/ops.h>

#include <numeric>

#include "array/checks.h"
#include "graph/node.h"

namespace weft {
namespace {

using graph::Reduce;

Array reduce(Reduce op, const Array& x, int axis) {
  const size_t along = array::checked_axis(x, axis);
  const DType dtype = x.dtype() == DType::kBool && op == Reduce::kSum ? DType::kInt32 : x.dtype();
  Shape shape = x.shape();
  if (shape[along] == 0 && op != Reduce::kSum) fail<ShapeError>("axis {} of {} has no extreme", axis, shape);
  shape[along] = 1;
  if (x.size() == 0) return full(shape, 0, dtype);

  std::vector<int> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + static_cast<std::ptrdiff_t>(along));
  order.push_back(static_cast<int>(along));
  const DType wide = is_float(dtype) ? DType::kFloat32 : dtype == DType::kBool ? DType::kInt32 : dtype;
  const Array rows = astype(permute_dims(x, order), wide);
  Shape reduced = rows.shape();
  reduced.back() = 1;
  return astype(reshape(Array(graph::make_node(op, wide, reduced, {rows.node()})), shape), dtype);
}

}  // namespace

Array sum(const Array& x, int axis) { return reduce(Reduce::kSum, x, axis); }
Array max(const Array& x, int axis) { return reduce(Reduce::kMax, x, axis); }
Array min(const Array& x, int axis) { return reduce(Reduce::kMin, x, axis); }

Array mean(const Array& x, int axis) {
  const Array result = sum(astype(x, DType::kFloat32), axis) * (1.0 / static_cast<double>(x.shape(axis)));
  return is_float(x.dtype()) ? astype(result, x.dtype()) : result;
}

}  // namespace weft
