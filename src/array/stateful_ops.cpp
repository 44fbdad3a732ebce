#include "array/stateful_ops.h"

#include <weft/ops.h>

#include <cmath>
#include <limits>

#include "array/checks.h"
#include "base/numbers.h"

namespace weft::array {
namespace {

graph::NodePtr integers(const Array& x, const Shape& shape) { return astype(reshape(x, shape), DType::kInt32).node(); }

}  // namespace

Array put(const Array& target, const Array& indices, const Array& rows) {
  Shape shape = target.shape();
  shape.at(0) = indices.size();
  const bool half = target.dtype() == DType::kFloat16;
  if (rows.shape() != shape || (size_of(target.dtype()) < 4 && rows.size() / indices.size() % 4 != 0)) {
    fail<ShapeError>("cannot put {} at {} places in {} {}", rows.shape(), indices.size(), name_of(target.dtype()),
                     target.shape());
  }
  const graph::NodePtr converted = half ? graph::make_node(graph::Map::kSaturate, target.dtype(), shape, {rows.node()})
                                        : astype(rows, target.dtype()).node();
  return Array(graph::make_node(graph::Scatter{}, target.dtype(), target.shape(),
                                {target.node(), integers(indices, {-1}), converted}));
}

Array attention(const Array& queries, const Array& keys, const Array& values, const Array& positions,
                const Array& page_tables, graph::Attention options, const std::optional<Array>& first_keys,
                const std::optional<Array>& biases) {
  const int64_t rows = queries.shape(0);
  const int64_t dim = queries.shape(2);
  if (keys.shape() != values.shape() || keys.shape(2) != dim || queries.shape(1) % keys.shape(1) != 0 ||
      (page_tables.shape(0) != 1 && page_tables.shape(0) != rows)) {
    fail<ShapeError>("queries {} cannot attend to keys {} and values {} through tables {}", queries.shape(),
                     keys.shape(), values.shape(), page_tables.shape());
  }
  if (dim % 8 != 0 || dim > 512) fail<ShapeError>("a head size must be a multiple of 8 up to 512, not {}", dim);
  const DType stored = keys.dtype() == DType::kInt8 ? DType::kInt8 : DType::kFloat16;
  std::vector inputs{queries.node(), astype(keys, stored).node(), astype(values, stored).node(),
                     integers(positions, {rows}), integers(page_tables, page_tables.shape())};
  if (options.scale == 0) options.scale = 1 / std::sqrt(static_cast<float>(dim));
  options.causal = !first_keys;
  if (first_keys) inputs.push_back(integers(*first_keys, {rows}));
  if (biases) inputs.push_back(biases->node());
  options.bias_reach = biases ? biases->shape(1) / 2 : 0;
  return Array(graph::make_node(options, DType::kFloat32, queries.shape(), std::move(inputs)));
}

Array sample(const Array& target, const Array& logits, const Array& settings, const Array& seeds, const Array& places) {
  const int64_t rows = logits.shape(0);
  const Array padding =
      full({rows, round_up(logits.shape(1), 4) - logits.shape(1)}, std::numeric_limits<float>::lowest());
  return Array(
      graph::make_node(graph::Sample{}, DType::kInt32, target.shape(),
                       {target.node(), concat({logits, padding}, 1).node(), reshape(settings, {rows, 4}).node(),
                        integers(seeds, {rows}), integers(places, {rows})}));
}

}  // namespace weft::array
