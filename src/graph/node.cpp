#include "graph/node.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <unordered_set>

namespace weft::graph {

Node::Node(Op op, DType dtype, Shape shape, std::vector<NodePtr> inputs)
    : op(std::move(op)), dtype(dtype), shape(std::move(shape)), inputs(std::move(inputs)) {
  if (const auto* source = std::get_if<Source>(&this->op)) known = source->known;
  for (const NodePtr& input : this->inputs) {
    known = std::max(known, input->known);
    depth = std::max(depth, input->depth + 1);
  }
}

Node::~Node() {
  while (!inputs.empty()) {
    const NodePtr last = std::move(inputs.back());
    inputs.pop_back();
    if (last.use_count() > 1) continue;
    std::ranges::move(last->inputs, std::back_inserter(inputs));
    last->inputs.clear();
  }
}

int64_t count_of(std::span<const int64_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

NodePtr make_node(Op op, DType dtype, Shape shape, std::vector<NodePtr> inputs) {
  return std::make_shared<Node>(std::move(op), dtype, std::move(shape), std::move(inputs));
}

std::vector<NodePtr> topological_order(std::span<const NodePtr> outputs) {
  std::vector<NodePtr> order;
  std::unordered_set<const Node*> seen;
  std::vector<std::pair<NodePtr, size_t>> path;  // Each node, and its next input.
  const auto enter = [&](const NodePtr& node) {
    if (seen.insert(node.get()).second) path.emplace_back(node, 0);
  };
  for (const NodePtr& output : outputs) {
    for (enter(output); !path.empty();) {
      auto& [node, next] = path.back();
      if (next < node->inputs.size()) {
        enter(node->inputs[next++]);
      } else {
        order.push_back(std::move(node));
        path.pop_back();
      }
    }
  }
  return order;
}

}  // namespace weft::graph
