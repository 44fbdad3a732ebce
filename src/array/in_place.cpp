#include "array/in_place.h"

#include <algorithm>
#include <unordered_map>

#include "compile/storage.h"
#include "graph/views.h"

namespace weft::array {
namespace {

using namespace graph;

/// A smaller result is not worth a shader of its own.
constexpr int64_t kLeastBytes = int64_t{16} << 20;

/// Whether only this node and the outline hold the storage.
bool has_own_storage(const Node& node) { return node.is<Source>() && node.as<Source>().storage.use_count() == 2; }

/// The storage under an assignment's copy of its target, if nothing else holds it.
compile::Storage* unshared_target(const Node& scatter) {
  const Node& copy = *scatter.input(0);
  if (!copy.is<Map>() || copy.as<Map>() != Map::kCast || copy.dtype != copy.input(0)->dtype) return nullptr;
  const NodePtr* link = copy.inputs.data();
  while (link->use_count() == 1 && is_reshape(**link)) link = (*link)->inputs.data();
  return link->use_count() == 1 && has_own_storage(**link) ? (*link)->as<Source>().storage.get() : nullptr;
}

/// Whether the source and all that follows from it are only used element by element, and only by the graph's last node.
bool ends_with_last(const Node* source, std::span<Node* const> order) {
  std::unordered_map<const Node*, int64_t> uses{{source, 0}};
  for (const Node* node : order) {
    for (const NodePtr& input : node->inputs) {
      if (!uses.contains(input.get())) continue;
      if (!node->is<Map, Function>() && !is_reshape(*node)) return false;
      ++uses[input.get()];
      uses.try_emplace(node, 0);
    }
  }
  const auto is_shared = [&](const NodePtr& input) {
    const auto found = uses.find(input.get());
    return found != uses.end() && found->second != input.use_count();
  };
  return std::ranges::none_of(order, [&](const Node* node) { return std::ranges::any_of(node->inputs, is_shared); });
}

}  // namespace

void assign_in_place(std::span<Node* const> order, std::vector<NodePtr>& outputs) {
  std::vector<NodePtr> found;
  const auto consider = [&](const NodePtr& node) {
    if (node->is<Scatter>() && node->known == Known::kNow && unshared_target(*node) != nullptr &&
        std::ranges::count(found, node) == 0) {
      found.push_back(node);
    }
  };
  std::ranges::for_each(outputs, consider);
  for (const Node* node : order) std::ranges::for_each(node->inputs, consider);
  for (const NodePtr& scatter : found) {
    unshared_target(*scatter)->range.reset();
    scatter->inputs[0] = NodePtr(scatter->inputs[0]->inputs[0]);
    outputs.push_back(scatter);
  }
}

NodePtr map_in_place(std::span<Node* const> order, const NodePtr& output) {
  if (output->bytes() < kLeastBytes || output->known != Known::kNow || !output->is<Map, Function>()) return nullptr;
  if (!std::ranges::all_of(order, &Node::is<Source, Constant, Iota, Map, Function, View>)) return nullptr;
  for (const Node* node : order) {
    for (const NodePtr& target : node->inputs) {
      if (!has_own_storage(*target) || target->dtype != output->dtype || target->size() != output->size() ||
          !ends_with_last(target.get(), order)) {
        continue;
      }
      target->as<Source>().storage->range.reset();
      const Shape flat{output->size()};
      return make_node(Scatter{}, output->dtype, flat,
                       {reshape(target, flat), make_node(Iota{}, DType::kInt32, flat), reshape(output, flat)});
    }
  }
  return nullptr;
}

}  // namespace weft::array
