// Maps, with NumPy's broadcasting and the promotion of types.
#include <weft/ops.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "array/checks.h"
#include "graph/views.h"

namespace weft {
namespace {

using graph::Map;

Shape common_shape(const Shape& a, const Shape& b) {
  Shape shape = a.size() >= b.size() ? a : b;
  for (size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
    const int64_t first = a[a.size() - back];
    const int64_t second = b[b.size() - back];
    if (first != second && first != 1 && second != 1) fail<ShapeError>("shapes {} and {} do not broadcast", a, b);
    shape[shape.size() - back] = first == 1 ? second : first;
  }
  return shape;
}

/// The later of the arrays' types. A number changes it only if it is of a higher kind.
DType common_type(const Operand& a, const Operand& b) {
  DType dtype = DType::kBool;
  for (const Operand* operand : {&a, &b}) {
    if (operand->array) dtype = std::max(dtype, operand->array->dtype());
  }
  for (const Operand* operand : {&a, &b}) {
    if (operand->array || is_float(dtype)) continue;
    dtype = !operand->integral ? DType::kFloat32 : dtype == DType::kBool ? DType::kInt32 : dtype;
  }
  return dtype;
}

DType float_type(DType dtype) { return is_float(dtype) ? dtype : DType::kFloat32; }
DType number_type(DType dtype) { return dtype == DType::kBool ? DType::kInt32 : dtype; }

Array as_array(const Operand& operand, DType dtype) {
  return operand.array ? astype(*operand.array, dtype) : full({}, operand.number, dtype);
}

Array map(Map op, DType dtype, const std::vector<Array>& inputs) {
  Shape shape;
  for (const Array& input : inputs) shape = common_shape(shape, input.shape());
  array::check_shape(shape);
  std::vector<graph::NodePtr> nodes;
  nodes.reserve(inputs.size());
  for (const Array& input : inputs) nodes.push_back(graph::broadcast(input.node(), shape));
  return Array(graph::make_node(op, dtype, shape, std::move(nodes)));
}

Array unary(Map op, const Array& x, DType dtype) { return map(op, dtype, {astype(x, dtype)}); }
Array float_function(Map op, const Array& x) { return unary(op, x, float_type(x.dtype())); }

Array arithmetic(Map op, const Operand& a, const Operand& b, DType (*widen)(DType) = number_type) {
  const DType dtype = widen(common_type(a, b));
  return map(op, dtype, {as_array(a, dtype), as_array(b, dtype)});
}

Array comparison(Map op, const Operand& a, const Operand& b) {
  const DType dtype = number_type(common_type(a, b));
  return map(op, DType::kBool, {as_array(a, dtype), as_array(b, dtype)});
}

}  // namespace

Array full(Shape shape, double value, DType dtype) {
  array::check_shape(shape);
  uint32_t bits = std::bit_cast<uint32_t>(static_cast<float>(value));
  if (dtype == DType::kFloat16) return astype(full(std::move(shape), value), dtype);
  if (dtype == DType::kBool) bits = value != 0 ? 1 : 0;
  if (dtype == DType::kInt32 || dtype == DType::kUint32) {
    const double low = dtype == DType::kInt32 ? INT32_MIN : 0;
    if (!(value >= low && value <= low + UINT32_MAX)) fail<ShapeError>("{} does not fit in {}", value, name_of(dtype));
    bits = static_cast<uint32_t>(static_cast<int64_t>(value));
  }
  return Array(graph::make_node(graph::Constant{bits}, dtype, std::move(shape)));
}

Array arange(int64_t count) {
  array::check_shape({count});
  return Array(graph::make_node(graph::Iota{}, DType::kInt32, {count}));
}

Array astype(const Array& x, DType dtype) { return x.dtype() == dtype ? x : map(Map::kCast, dtype, {x}); }

Array operator-(const Array& x) { return unary(Map::kNegate, x, number_type(x.dtype())); }
Array abs(const Array& x) { return unary(Map::kAbs, x, number_type(x.dtype())); }
Array exp(const Array& x) { return float_function(Map::kExp, x); }
Array log(const Array& x) { return float_function(Map::kLog, x); }
Array sqrt(const Array& x) { return float_function(Map::kSqrt, x); }
Array rsqrt(const Array& x) { return float_function(Map::kRsqrt, x); }
Array sin(const Array& x) { return float_function(Map::kSin, x); }
Array cos(const Array& x) { return float_function(Map::kCos, x); }
Array tanh(const Array& x) { return float_function(Map::kTanh, x); }

Array operator+(const Operand& a, const Operand& b) { return arithmetic(Map::kAdd, a, b); }
Array operator-(const Operand& a, const Operand& b) { return arithmetic(Map::kSubtract, a, b); }
Array operator*(const Operand& a, const Operand& b) { return arithmetic(Map::kMultiply, a, b); }
Array operator/(const Operand& a, const Operand& b) { return arithmetic(Map::kDivide, a, b, float_type); }
Array maximum(const Operand& a, const Operand& b) { return arithmetic(Map::kMaximum, a, b); }
Array minimum(const Operand& a, const Operand& b) { return arithmetic(Map::kMinimum, a, b); }
Array equal(const Operand& a, const Operand& b) { return comparison(Map::kEqual, a, b); }
Array less(const Operand& a, const Operand& b) { return comparison(Map::kLess, a, b); }

Array where(const Array& condition, const Operand& if_true, const Operand& if_false) {
  const DType dtype = common_type(if_true, if_false);
  return map(Map::kWhere, dtype,
             {astype(condition, DType::kBool), as_array(if_true, dtype), as_array(if_false, dtype)});
}

}  // namespace weft
