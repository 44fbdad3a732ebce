#include "array/maps.h"

#include <weft/ops.h>

#include "array/checks.h"
#include "graph/views.h"

namespace weft {
namespace array {
namespace {

DType key_type(DType dtype) { return size_of(dtype) == 8 ? DType::kUint64 : DType::kUint32; }

/// Turns a signed integer's key into its bits, and back.
Array with_sign_flipped(const Array& keys) { return bitwise_xor(keys, uint64_t{1} << (8 * size_of(keys.dtype()) - 1)); }

}  // namespace

Array map(graph::Op op, DType dtype, std::initializer_list<Array> inputs) {
  Shape shape = inputs.begin()->shape();
  for (const Array& input : inputs) {
    if (input.ndim() > 0 && input.shape() != shape) shape = broadcast_shapes(shape, input.shape());
  }
  check_shape(shape);
  std::vector<graph::NodePtr> nodes;
  nodes.reserve(inputs.size());
  for (const Array& input : inputs)
    nodes.push_back(input.shape() == shape ? input.node() : graph::broadcast(input.node(), shape));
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

Array to_keys(const Array& x) {
  const DType dtype = key_type(x.dtype());
  if (is_float(x.dtype())) return map(graph::Function{"to_key"}, dtype, {x});
  return is_unsigned(x.dtype()) ? astype(x, dtype) : with_sign_flipped(astype(x, dtype));
}

Array from_keys(const Array& keys, DType dtype) {
  if (!is_float(dtype)) return astype(is_unsigned(dtype) ? keys : with_sign_flipped(keys), dtype);
  return map(graph::Function{"from_key"}, dtype, {full(keys.shape(), 0, wide_type(dtype)), keys});
}

Array order_keys(const Array& x, std::string_view operation) {
  if (is_complex(x.dtype())) refuse(operation, x.dtype());
  return is_float(x.dtype()) ? map(graph::Function{"order_key"}, key_type(x.dtype()), {x}) : to_keys(x);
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
