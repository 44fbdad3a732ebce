#include "array/maps.h"

#include <weft/ops.h>

#include "array/checks.h"
#include "graph/views.h"

namespace weft {
namespace array {

Array map(graph::Op op, DType dtype, std::initializer_list<Array> inputs) {
  Shape shape;
  for (const Array& input : inputs) shape = broadcast_shapes(shape, input.shape());
  check_shape(shape);
  std::vector<graph::NodePtr> nodes;
  nodes.reserve(inputs.size());
  for (const Array& input : inputs) nodes.push_back(graph::broadcast(input.node(), shape));
  return Array(graph::make_node(std::move(op), dtype, std::move(shape), std::move(nodes)));
}

Array make_complex(const Array& real, const Array& imag) {
  return map(graph::Map::kComplex, promote(real.dtype(), DType::kComplex64), {real, imag});
}

DType float_type(DType dtype) {
  if (dtype > DType::kInt64) return dtype;
  return size_of(dtype) == 8 ? DType::kFloat64 : DType::kFloat32;
}

DType wide_type(DType dtype) {
  if (size_of(dtype) >= 4) return dtype;
  return is_float(dtype) ? DType::kFloat32 : is_unsigned(dtype) ? DType::kUint32 : DType::kInt32;
}

Array order_keys(const Array& x, std::string_view operation) {
  if (is_complex(x.dtype())) refuse(operation, x.dtype());
  const bool wide = size_of(x.dtype()) == 8;
  const DType dtype = wide ? DType::kUint64 : DType::kUint32;
  if (is_float(x.dtype())) return map(graph::Function{"to_key"}, dtype, {where(x, x, 0)});
  return is_unsigned(x.dtype()) ? astype(x, dtype) : bitwise_xor(astype(x, dtype), uint64_t{1} << (wide ? 63 : 31));
}

}  // namespace array

Array Operand::as(DType dtype) const { return array ? astype(*array, dtype) : full({}, number, dtype); }

DType result_type(const Operand& a, const Operand& b) {
  if (a.array && b.array) return promote(a.array->dtype(), b.array->dtype());
  if (!a.array && !b.array) return promote(a.number.kind, b.number.kind);
  const DType dtype = (a.array ? a : b).array->dtype();
  const DType kind = (a.array ? b : a).number.kind;
  const bool same_kind = is_integer(kind) ? is_integer(dtype) : is_float(kind) && is_float(dtype);
  return same_kind ? dtype : promote(dtype, kind);
}

Array astype(const Array& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (is_complex(dtype))
    return array::make_complex(astype(real(x), real_type(dtype)), astype(imag(x), real_type(dtype)));
  if (!is_complex(x.dtype())) return array::map(graph::Map::kCast, dtype, {x});
  if (dtype == DType::kBool) return logical_or(real(x), imag(x));
  fail<TypeError>("a cast from {} to {} would drop the imaginary part", name_of(x.dtype()), name_of(dtype));
}

}  // namespace weft
