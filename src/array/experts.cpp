#include "array/experts.h"
#include "array/maps.h"

#include <weft/ops.h>

#include "array/checks.h"
#include "array/rows.h"
#include "array/weight_upload.h"

namespace weft::array {
namespace {

using Routing = graph::Matmul::Routing;

/// x is [rows, 1 or chosen, columns], and the result [rows, chosen or 1, outputs].
Array routed(Routing routing, const Array& x, const Weights& weights, const Array& experts) {
  const int64_t rows = experts.shape(0), chosen = experts.shape(1);
  const int64_t x_parts = routing == Routing::kSummed ? chosen : 1, results = chosen / x_parts;
  if (x.shape() != Shape{rows, x_parts, weights.columns()}) {
    fail<ShapeError>("cannot send {} through the experts {} of [{}, {}]", x.shape(), experts.shape(), weights.rows(),
                     weights.columns());
  }
  const std::vector<PackedMatrix::Part>& parts = weights.matrix().parts;
  const Array padding = full({rows, x_parts, parts[0].packing.columns - weights.columns()}, 0, x.dtype());
  const Array padded = reshape(concat({x, padding}, 2), {rows, -1});
  std::vector<Array> products;
  for (const auto& [words, packing] : parts) {
    const Array product(graph::make_node(graph::Matmul{packing, routing}, DType::kFloat32,
                                         {rows, results * packing.rows}, {padded.node(), words, experts.node()}));
    products.push_back(reshape(product, {rows, results, -1}));
  }
  return slice(concat(products, 2), 2, 0, weights.rows());
}

}  // namespace

Routes choose_experts(const Array& scores, int64_t chosen, Softmax softmax) {
  const int64_t rows = scores.shape(0), experts = scores.shape(1);
  if (chosen < 1 || chosen > experts || experts > kMostExperts)
    fail<ShapeError>("cannot choose {} of {} experts; there may be up to {}", chosen, experts, kMostExperts);
  const Array both = routine({"choose_experts", rows, {chosen, softmax == Softmax::kOverAll}, experts},
                             {rows, 2 * chosen}, {scores}, DType::kFloat32);
  // A plain cast, since the numbers are whole and small.
  const Array numbers = map(graph::Map::kCast, DType::kInt32, {slice(both, 1, 0, chosen)});
  return {numbers, slice(both, 1, chosen, 2 * chosen)};
}

Array linear_each(const Array& x, const Weights& weights, const Array& experts) {
  return routed(Routing::kEach, reshape(x, {x.shape(0), 1, -1}), weights, experts);
}

Array linear_summed(const Array& x, const Weights& weights, const Array& experts) {
  return reshape(routed(Routing::kSummed, x, weights, experts), {x.shape(0), -1});
}

}  // namespace weft::array
