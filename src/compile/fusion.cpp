#include "compile/fusion.h"

#include <algorithm>
#include <unordered_map>

#include "gpu/device.h"
#include "graph/views.h"

namespace weft::compile {
namespace {

using namespace graph;

/// Costs are in operations an element.
constexpr int64_t kCheapToRepeat = 16;
constexpr int64_t kCheapToBroadcast = 64;
constexpr int64_t kDecodeCost = 32;
constexpr int64_t kLongestChain = 200;
/// Each level of a stencil multiplies the places at which the levels under it are computed.
constexpr int64_t kMostMoves = 2;
constexpr int64_t kFunctionCost = 8;

/// Whether the kernel of `node` reads this input from a buffer, and not through a slot.
bool needs_buffer(const Node& node, size_t input) {
  if (node.is<Matmul>()) return input == 1 || node.as<Matmul>().method != Matmul::Method::kMatvec;
  if (node.is<Attention>()) return input < 3;
  if (node.is<Sample>()) return input < 2;
  return node.is<Decode, Scatter, Advance, Recurrence>() && input == 0;
}

/// What computing a node inside a kernel takes.
struct Inline {
  int64_t cost = 0;
  int64_t depth = 0;
  int64_t moves = 0;  // Nested views of computed values.
  bool has_matmul = false, has_reduction = false;
  std::vector<const Node*> buffers;
  std::vector<uint64_t> constants;

  void add(const Inline& input) {
    cost = std::min(cost + input.cost, kCheapToBroadcast + 1);
    depth = std::max(depth, input.depth + 1);
    has_matmul |= input.has_matmul;
    has_reduction |= input.has_reduction;
    moves = std::max(moves, input.moves);
    unite(buffers, input.buffers);
    unite(constants, input.constants);
  }

  template <class T>
  static void unite(std::vector<T>& set, const std::vector<T>& more) {
    for (const T& item : more) {
      if (std::ranges::find(set, item) == set.end()) set.push_back(item);
    }
  }
};

int64_t own_cost(const Node& node) {
  if (node.is<Decode>()) return kDecodeCost;
  if (node.is<Function>()) return node.as<Function>().elementary ? kFunctionCost : 1;
  return node.is<Map, Gather, Concat>() ? 1 : 0;
}

}  // namespace

const Node* buffer_owner(const Node* node) {
  while (is_reshape(*node) || node->is<Scatter, Sample, Advance>()) node = node->input(0);
  return node;
}

Fusion::Fusion(std::span<const NodePtr> order, const NodeSet& required) {
  for (const Node* node : required) store(node);
  for (const NodePtr& node : order) {
    if (node->is<Source, Scatter, Routine, Attention, Sample, Summarize, Shortlist, Advance, Recurrence>())
      store(node.get());
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      if (needs_buffer(*node, i)) store(node->input(i));
    }
  }
  settle(order, store_shared(order));
}

void Fusion::store(const Node* node) { stored_.insert(under_reshapes(node)); }

Fusion::Shared Fusion::store_shared(std::span<const NodePtr> order) {
  // A site is the slot in which a node would be computed: that of a stored node, of a reduction, or of all the matmuls
  // with one x.
  using Site = std::pair<const Node*, bool>;
  constexpr Site kSeveral{nullptr, true};
  std::unordered_map<const Node*, Site> sites, kernels;  // A folded reduction is in the kernel of its user.
  const auto add_user = [&](auto& places, const Node* node, const Site& place) {
    const auto [entry, fresh] = places.try_emplace(node, place);
    if (!fresh && entry->second != place) entry->second = kSeveral;
  };
  Shared shared;
  for (size_t i = order.size(); i-- > 0;) {
    const Node* node = order[i].get();
    Site site = sites[node], kernel = kernels[node];
    if (site == kSeveral && !stored(node) && !node->is<View, Constant, Iota>()) {
      store(node);
      if (!node->is<Reduce>()) shared[node] = kernel == kSeveral;
    }
    if (stored(node) && !(shared.contains(node) && kernel != kSeveral)) kernel = {node, false};
    if (stored(node) || node->is<Reduce>()) site = {node, false};
    if (node->is<Matmul>()) kernel = site = {under_reshapes(node->input(0)), true};
    for (const NodePtr& input : node->inputs) {
      // Any of a recurrence's inputs may get a kernel of its own, and must not then repeat a matmul of another's.
      if (node->is<Recurrence>()) site = {input.get(), false};
      add_user(sites, input.get(), site);
      add_user(kernels, input.get(), kernel);
    }
  }
  return shared;
}

void Fusion::settle(std::span<const NodePtr> order, const Shared& shared) {
  const size_t most_buffers = gpu::capabilities().max_bindings - 2;
  std::unordered_map<const Node*, Inline> known;
  const auto as_input = [&](const Node* input) {
    const Node* base = under_reshapes(input);
    return stored(base) ? Inline{.buffers = {base}} : known.at(base);
  };
  // A program's graph is written with its kernels in mind, and compiled once, so some limits leave it out.
  const auto moves_values = [&](const Node& node) {
    return node.known != Known::kAtRun && node.is<View, Gather, Routine>() && !is_reshape(node) &&
           as_input(node.input(0)).cost > 0 && !node.input(0)->is<View>();
  };
  const auto measure = [&](const Node& node) {
    Inline own{.cost = own_cost(node), .has_reduction = node.is<Reduce>()};
    if (node.is<Constant>()) own.constants = {node.as<Constant>().bits};
    if (node.is<Matmul>()) return Inline{.has_matmul = true};
    for (const NodePtr& input : node.inputs) own.add(as_input(input.get()));
    if (node.known == Known::kAtRun) own.constants = {};
    if (moves_values(node)) ++own.moves;
    if (node.is<Reduce>()) own.cost = own.moves = 0;
    return own;
  };

  for (const NodePtr& node : order) {
    // Only a store slot that follows a matmul element by element can hold it.
    const bool spreads = node->is<View>() && node->size() > node->input(0)->size();
    for (const NodePtr& input : node->inputs) {
      const Inline inside = as_input(input.get());
      const bool follows = !spreads && node->is<Map, Function, View, Scatter>();
      if ((inside.has_matmul && !follows) || (spreads && inside.cost > kCheapToBroadcast) ||
          inside.depth > kLongestChain || (inside.moves >= kMostMoves && moves_values(*node))) {
        store(input.get());
      }
    }
    Inline own = measure(*node);
    for (size_t i = 0; i < node->inputs.size() && own.buffers.size() > most_buffers; ++i) {
      if (as_input(node->input(i)).buffers.size() > 1) store(node->input(i));
      own = measure(*node);
    }
    for (size_t i = 0; i < node->inputs.size() && own.constants.size() > kMostConstants; ++i) {
      if (as_input(node->input(i)).constants.size() > 1) store(node->input(i));
      own = measure(*node);
    }
    if (const auto found = shared.find(node.get()); found != shared.end()) {
      // Every workgroup of a matvec would repeat the reduction, which takes longer than a dispatch.
      const bool repeats_reduction = own.has_reduction && found->second && node->known == Known::kAtRun;
      if (!own.has_matmul && !repeats_reduction && own.cost <= kCheapToRepeat) stored_.erase(node.get());
    }
    known[node.get()] = std::move(own);
  }
}

std::vector<const Node*> Fusion::heavy_within(const Node* node) const {
  std::vector<const Node*> heavy;
  NodeSet seen;
  for (std::vector pending{node}; !pending.empty();) {
    const Node* next = pending.back();
    pending.pop_back();
    if (next->is<Matmul, Reduce>()) {
      heavy.push_back(next);
      continue;
    }
    for (size_t i = next->inputs.size(); i-- > 0;) {
      if (!stored(next->input(i)) && seen.insert(next->input(i)).second) pending.push_back(next->input(i));
    }
  }
  return heavy;
}

}  // namespace weft::compile
