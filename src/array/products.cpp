#include <weft/ops.h>

#include <algorithm>
#include <numeric>

#include "array/checks.h"
#include "array/maps.h"
#include "array/rows.h"
#include "base/numbers.h"
#include "compile/storage.h"
#include "graph/views.h"
#include "kernels/packing.h"
#include "kernels/variant_search.h"

namespace weft {
namespace {

using graph::count_of;

/// Below this many multiplications, repacking an operand and compiling for the sizes do not pay.
constexpr int64_t kLeastPackedWork = int64_t{1} << 28;
/// Results that are this narrow, or this few in a matrix, would leave most of a tile empty. They are plain sums.
constexpr int64_t kThinnest = 2;
constexpr int64_t kFewResults = 64;
constexpr int64_t kShortestPiece = 256;

Array padded(const Array& x, int64_t row_multiple, int64_t column_multiple) {
  const int64_t columns = round_up(x.shape(1), column_multiple);
  const Array wide = concat({x, full({x.shape(0), columns - x.shape(1)}, 0, x.dtype())}, 1);
  return concat({wide, full({round_up(x.shape(0), row_multiple) - x.shape(0), columns}, 0, x.dtype())}, 0);
}

/// The template below is compiled for its sizes, so there are only four of them to each doubling.
int64_t size_step(int64_t size) { return std::max(floor_pow2(size) / 4, 2 * kernels::kUnitWeights); }

/// Matrices of f16, through the template for weights that has cooperative matrices. The packed layout of f32 is a view
/// of the transpose.
Array packed_product(const Array& a, const Array& b) {
  using kernels::kTileRows;
  const Array weights =
      padded(astype(matrix_transpose(b), DType::kFloat32), size_step(b.shape(1)), size_step(b.shape(0)));
  const graph::Packing packing{&weight_format("f32"), weights.shape(0), weights.shape(1)};
  const Array words = permute_dims(reshape(weights, {-1, kTileRows, packing.columns / 4, 4}), {0, 2, 1, 3});
  const Array x = padded(a, 1, size_step(b.shape(0)));
  const Array product(
      graph::make_node(graph::Matmul{packing}, DType::kFloat32, {a.shape(0), packing.rows}, {x.node(), words.node()}));
  return slice(product, 1, 0, b.shape(1));
}

/// Whether the matrices are a transposed view.
bool is_transposed(const Array& x) {
  const graph::Node* node = graph::under_reshapes(x.node().get());
  return node->is<graph::View>() && node->shape.size() > 1 &&
         std::abs(node->as<graph::View>().strides.rbegin()[1]) == 1;
}

Array batch_product(const Array& a, const Array& b);

/// A product whose few results would leave the device idle, as the sum of products over pieces of the depth.
Array split_product(const Array& a, const Array& b, int64_t pieces) {
  const int64_t piece = ceil_div(a.shape(2), pieces);
  const auto in_pieces = [&](const Array& x) {
    const Array padding = full({x.shape(0), piece * pieces - x.shape(1), x.shape(2)}, 0, x.dtype());
    return reshape(concat({x, padding}, 1), {-1, piece, x.shape(2)});
  };
  const Array products = batch_product(matrix_transpose(in_pieces(matrix_transpose(a))), in_pieces(b));
  return sum(reshape(products, {a.shape(0), pieces, a.shape(1), b.shape(2)}), Axes(std::vector{1}));
}

/// [batches, rows, depth] times [batches, depth, columns], in 32 bits or more.
Array batch_product(const Array& a, const Array& b) {
  if (is_complex(a.dtype())) {
    return array::make_complex(batch_product(real(a), real(b)) - batch_product(imag(a), imag(b)),
                               batch_product(real(a), imag(b)) + batch_product(imag(a), real(b)));
  }
  const int64_t batches = a.shape(0);
  const int64_t rows = a.shape(1);
  const int64_t depth = a.shape(2);
  const int64_t columns = b.shape(2);
  const Shape shape{batches, rows, columns};
  array::check_shape(shape);
  const DType dtype = array::wide_type(a.dtype());
  const Array left = astype(a, dtype);
  const Array right = astype(b, dtype);
  const bool thin = std::min(rows, columns) <= kThinnest || rows * columns <= kFewResults;
  if (depth == 0 || (thin && count_of(shape) * depth <= UINT32_MAX))
    return reshape(sum(expand_dims(left, 3) * expand_dims(right, 1), 2), shape);
  const bool packable = compile::count_parts(8 * std::max({a.size(), b.size(), count_of(shape)})) == 1;
  if (a.dtype() == DType::kFloat16 && gpu::capabilities().matrix_size > 0 && batches == 1 && packable &&
      rows * depth * columns >= kLeastPackedWork) {
    return reshape(packed_product(squeeze(a, 0), squeeze(right, 0)), shape);
  }
  const auto workgroups = [&](int64_t quads) {
    return batches * ceil_div(rows, 64 * quads) * ceil_div(columns, 64 * quads);
  };
  const int64_t pieces = std::min(2 * kernels::full_grid() / workgroups(1), depth / kShortestPiece);
  if (pieces > 2) return split_product(left, right, pieces);
  const bool large = size_of(dtype) == 4 && std::min(rows, columns) > 64 && workgroups(2) >= kernels::full_grid();
  const int64_t quads = large ? 2 : 1;
  const int64_t along_depth = (is_transposed(a) ? 0 : 1) + (is_transposed(b) ? 2 : 0);
  return array::routine({"matmul_batches", workgroups(quads), {rows, columns, depth, along_depth}, quads}, shape,
                        {left, right}, dtype);
}

/// The array with these axes last, and the sizes of the others.
std::pair<Array, Shape> with_last(const Array& x, const std::vector<int>& axes) {
  std::vector<int> last(axes.size());
  std::iota(last.begin(), last.end(), -std::ssize(axes));
  const Array moved = moveaxis(x, Axes(axes), Axes(last));
  return {moved, Shape(moved.shape().begin(), moved.shape().end() - std::ssize(axes))};
}

Shape joined(Shape a, const Shape& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

}  // namespace

Array matmul(const Array& a, const Array& b) {
  if (a.ndim() == 0 || b.ndim() == 0 || a.shape(-1) != b.shape(b.ndim() == 1 ? 0 : -2)) {
    fail<ShapeError>("cannot multiply the matrices {} and {}", a.shape(), b.shape());
  }
  if (b.ndim() == 1) return squeeze(matmul(a, expand_dims(b, 1)), -1);
  if (a.ndim() == 1) return squeeze(matmul(expand_dims(a, 0), b), -2);
  const int64_t rows = a.shape(-2);
  const int64_t depth = a.shape(-1);
  const int64_t columns = b.shape(-1);
  const Shape b_batch(b.shape().begin(), b.shape().end() - 2);
  const Shape batch = broadcast_shapes({a.shape().begin(), a.shape().end() - 2}, b_batch);
  // With one matrix on the right, the batch is only more rows.
  const bool shared = count_of(b_batch) == 1;
  const int64_t batches = shared ? 1 : count_of(batch);
  const DType dtype = promote(a.dtype(), b.dtype());
  const Array left = broadcast_to(astype(a, dtype), joined(batch, {rows, depth}));
  const Array right = broadcast_to(astype(b, dtype), joined(shared ? b_batch : batch, {depth, columns}));
  const Array product = batch_product(reshape(left, {batches, shared ? count_of(batch) * rows : rows, depth}),
                                      reshape(right, {batches, depth, columns}));
  return astype(reshape(product, joined(batch, {rows, columns})), dtype);
}

Array tensordot(const Array& a, const Array& b, const std::vector<int>& a_axes, const std::vector<int>& b_axes) {
  if (!std::ranges::equal(a_axes, b_axes, [&](int i, int j) { return a.shape(i) == b.shape(j); })) {
    fail<ShapeError>("the axes {} of {} do not match the axes {} of {}", a_axes, a.shape(), b_axes, b.shape());
  }
  const auto [left, rows] = with_last(a, a_axes);
  const auto [right, columns] = with_last(b, b_axes);
  const int64_t depth = count_of(std::span(left.shape()).last(a_axes.size()));
  return reshape(
      matmul(reshape(left, {count_of(rows), depth}), matrix_transpose(reshape(right, {count_of(columns), depth}))),
      joined(rows, columns));
}

Array vecdot(const Array& a, const Array& b, int axis) {
  if (a.shape(axis) != b.shape(axis)) fail<ShapeError>("{} and {} differ along axis {}", a.shape(), b.shape(), axis);
  const DType dtype = promote(a.dtype(), b.dtype());
  const Array products = conj(moveaxis(astype(a, array::wide_type(dtype)), axis, -1)) * moveaxis(b, axis, -1);
  return astype(squeeze(sum(products, -1), -1), dtype);
}

Array kron(const Array& a, const Array& b) {
  const int rank = std::max(a.ndim(), b.ndim());
  Shape outer, inner, shape;
  for (Shape* sizes : {&outer, &inner, &shape}) sizes->reserve(size_t{2} * rank);
  for (int axis = -rank; axis < 0; ++axis) {
    const int64_t blocks = -axis > a.ndim() ? 1 : a.shape(axis);
    const int64_t block = -axis > b.ndim() ? 1 : b.shape(axis);
    outer.insert(outer.end(), {blocks, 1});
    inner.insert(inner.end(), {1, block});
    shape.push_back(blocks * block);
  }
  return reshape(reshape(a, std::move(outer)) * reshape(b, std::move(inner)), std::move(shape));
}

}  // namespace weft
