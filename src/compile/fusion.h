// The second pass: decides which nodes get a buffer. Every other node is computed inside the kernels that use it.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "graph/node.h"

namespace weft::compile {

using NodeSet = std::unordered_set<const graph::Node*>;

/// The words of constants that a kernel takes as data. Any more are compiled in.
inline constexpr size_t kMostConstants = 12;

/// The node whose buffer holds this stored node: under any reshapes, and the target of any write in place.
[[nodiscard]] const graph::Node* buffer_owner(const graph::Node* node);

class Fusion {
 public:
  /// `order` is topological, and `required` must have buffers.
  Fusion(std::span<const graph::NodePtr> order, const NodeSet& required);

  /// Never true of a reshape, which shares the buffer under it.
  [[nodiscard]] bool stored(const graph::Node* node) const { return stored_.contains(node); }

  /// The unstored matmuls and reductions that computing `node` reaches through maps and views alone.
  [[nodiscard]] std::vector<const graph::Node*> heavy_within(const graph::Node* node) const;

 private:
  /// Nodes with users in several slots, and whether those lie in several kernels.
  using Shared = std::unordered_map<const graph::Node*, bool>;

  void store(const graph::Node* node);
  /// Stores what has users in several kernels, and returns those of them that might be computed again instead.
  Shared store_shared(std::span<const graph::NodePtr> order);
  void settle(std::span<const graph::NodePtr> order, const Shared& shared);

  NodeSet stored_;
};

}  // namespace weft::compile
