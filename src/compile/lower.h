// The first pass: rewrites a graph for this device's kernels.
#pragma once

#include "graph/node.h"

namespace weft::compile {

/// Chooses each matmul's and attention's kernel, converts their inputs, and spells out the merge of attention's splits.
/// Returns new outputs; the given graph is left as it is.
[[nodiscard]] std::vector<graph::NodePtr> lower(std::span<const graph::NodePtr> outputs);

}  // namespace weft::compile
