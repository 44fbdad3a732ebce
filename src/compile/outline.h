// What a graph's kernels depend on, apart from the values that they are given.
#pragma once

#include "compile/storage.h"
#include "graph/node.h"

namespace weft::compile {

/// What may differ between runs of one executable. Neither list has repeats.
struct Inputs {
  std::vector<StoragePtr> sources;
  std::vector<uint64_t> constants;
};

struct Outline {
  explicit Outline(std::span<const graph::NodePtr> outputs);

  std::string key;  ///< Equal for graphs that one executable computes.
  Inputs inputs;
  std::vector<graph::Node*> order;  ///< Every node, each after its inputs.
};

}  // namespace weft::compile
