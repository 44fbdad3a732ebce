#include "compile/lower.h"

#include <map>
#include <unordered_map>
#include <utility>

#include "base/numbers.h"
#include "graph/views.h"
#include "kernels/packing.h"
#include "kernels/variants.h"

namespace weft::compile {
namespace {

using namespace graph;

NodePtr map(Map op, std::vector<NodePtr> inputs) {
  Shape shape = inputs[0]->shape;
  return make_node(op, DType::kFloat32, std::move(shape), std::move(inputs));
}

/// Folds the last axis, which stays with a size of 1.
NodePtr fold(Reduce reduce, Map pair, const NodePtr& x) {
  const size_t axis = x->shape.size() - 1;
  NodePtr result = slice(x, axis, 0, 1);
  if (x->shape[axis] > kernels::kMostShortSplits) return make_node(reduce, x->dtype, result->shape, {x});
  for (int64_t i = 1; i < x->shape[axis]; ++i) result = map(pair, {result, slice(x, axis, i, 1)});
  return result;
}

/// The softmax-weighted mean of attention's splits.
NodePtr merge_splits(const NodePtr& splits, const Shape& shape) {
  const int64_t count = splits->shape[2];
  const int64_t pitch = splits->shape[3];
  const Shape by_split{shape[0] * shape[1], shape[2], count};
  const NodePtr results = view(splits, by_split, {{count * pitch, 1, pitch}});
  const NodePtr scores = view(splits, by_split, {{count * pitch, 0, pitch}, shape[2]});
  const NodePtr top = broadcast(fold(Reduce::kMax, Map::kMaximum, scores), by_split);
  const NodePtr weights = map(Map::kExp2, {map(Map::kSubtract, {scores, top})});
  const NodePtr sum = fold(Reduce::kSum, Map::kAdd, map(Map::kMultiply, {results, weights}));
  return reshape(map(Map::kDivide, {sum, fold(Reduce::kSum, Map::kAdd, weights)}), shape);
}

class Lowering {
 public:
  NodePtr operator()(const NodePtr& node) {
    std::vector<NodePtr> inputs;
    inputs.reserve(node->inputs.size());
    for (const NodePtr& input : node->inputs) inputs.push_back(lowered_.at(input.get()));
    NodePtr result = node;
    if (node->is<Matmul>()) {
      result = matmul(*node, std::move(inputs));
    } else if (node->is<Attention>()) {
      result = attention(*node, std::move(inputs));
    } else if (inputs != node->inputs) {
      result = make_node(node->op, node->dtype, node->shape, std::move(inputs));
    }
    return lowered_[node.get()] = result;
  }

  [[nodiscard]] const NodePtr& of(const NodePtr& node) const { return lowered_.at(node.get()); }

 private:
  /// Converts each array once, so that products of the same x remain siblings.
  NodePtr convert(const NodePtr& x, DType dtype) {
    NodePtr base = x;
    while (is_reshape(*base)) base = base->inputs[0];
    if (base->is<Map>() && base->as<Map>() == Map::kCast && base->input(0)->dtype == DType::kFloat16)
      base = base->inputs[0];
    if (base->dtype == dtype) return reshape(base, x->shape);
    NodePtr& converted = converted_[{base.get(), dtype}];
    if (!converted)
      converted = make_node(dtype == DType::kFloat16 ? Map::kSaturate : Map::kCast, dtype, base->shape, {base});
    return reshape(converted, x->shape);
  }

  /// Rounds each f32 array once too.
  NodePtr to_bytes(const NodePtr& x) {
    const int64_t units = x->size() / kernels::kUnitWeights;
    NodePtr& bytes = converted_[{under_reshapes(x.get()), DType::kUint32}];
    if (!bytes) {
      const Routine rounding{"byte_units", ceil_div(x->size() / 4, Routine::kThreads), {units}};
      bytes = make_node(rounding, DType::kUint32, {units * kernels::kByteUnitWords}, {x});
    }
    return reshape(bytes, {x->shape[0], bytes->size() / x->shape[0]});
  }

  NodePtr matmul(const Node& node, std::vector<NodePtr> inputs) {
    Matmul op = node.as<Matmul>();
    if (op.routing == Matmul::Routing::kNone) {
      op.method = kernels::matmul_method(node.shape[0], op.packing);
    } else {
      op = kernels::choose_routed_matmul(op, node.shape[0], inputs[2]->shape[1]);
    }
    inputs[0] = convert(inputs[0], op.method == Matmul::Method::kMatrices ? DType::kFloat16 : DType::kFloat32);
    if (op.method == Matmul::Method::kByteTiles) inputs[0] = to_bytes(inputs[0]);
    return op.group_rows > 0 ? grouped(op, inputs) : make_node(op, node.dtype, node.shape, std::move(inputs));
  }

  /// Sorts the routes by expert, once for all the matmuls that follow them.
  NodePtr grouped(Matmul op, const std::vector<NodePtr>& inputs) {
    const NodePtr& routes = inputs[2];
    const int64_t rows = routes->shape[0], chosen = routes->shape[1], columns = op.packing.rows;
    const int64_t experts = op.packing.experts, count = routes->size();
    NodePtr& table = tables_[{routes.get(), experts, op.group_rows}];
    if (!table) {
      const int64_t groups = (count + std::min(experts, count) * (op.group_rows - 1)) / op.group_rows;
      table = make_node(Routine{"group_routes", 1, {count, groups, op.group_rows}, experts}, DType::kInt32,
                        {4 * groups + count}, {routes});
    }
    const bool summed = std::exchange(op.routing, Matmul::Routing::kGrouped) == Matmul::Routing::kSummed;
    const NodePtr x = summed ? reshape(inputs[0], {count, inputs[0]->size() / count}) : inputs[0];
    NodePtr each =
        reshape(make_node(op, DType::kFloat32, {count, columns}, {x, inputs[1], table}), {rows, chosen * columns});
    if (!summed) return each;
    NodePtr sum = slice(each, 1, 0, columns);
    for (int64_t i = 1; i < chosen; ++i) sum = map(Map::kAdd, {sum, slice(each, 1, i * columns, columns)});
    return sum;
  }

  NodePtr attention(const Node& node, std::vector<NodePtr> inputs) {
    const Attention op = kernels::choose_attention(kernels::AttentionProblem(node));
    const DType dtype = op.half_result ? DType::kFloat16 : DType::kFloat32;
    inputs[0] = convert(inputs[0], op.matrices ? DType::kFloat16 : DType::kFloat32);
    if (op.splits == 1) return convert(make_node(op, dtype, node.shape, std::move(inputs)), DType::kFloat32);
    const Shape shape{node.shape[0], node.shape[1], op.splits, node.shape[2] + 4};
    return merge_splits(make_node(op, DType::kFloat32, shape, std::move(inputs)), node.shape);
  }

  std::unordered_map<const Node*, NodePtr> lowered_;
  std::map<std::pair<const Node*, DType>, NodePtr> converted_;
  std::map<std::tuple<const Node*, int64_t, int64_t>, NodePtr> tables_;
};

}  // namespace

std::vector<NodePtr> lower(std::span<const NodePtr> outputs) {
  Lowering lowering;
  for (const NodePtr& node : topological_order(outputs)) lowering(node);
  std::vector<NodePtr> lowered;
  for (const NodePtr& output : outputs) lowered.push_back(lowering.of(output));
  return lowered;
}

}  // namespace weft::compile
