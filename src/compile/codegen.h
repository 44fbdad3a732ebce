// The third pass: gives every stored node a kernel, and fills that kernel's slots.
#pragma once

#include "compile/kernel.h"

namespace weft::compile {

/// The kernels that compute these outputs of a lowered graph, in order. Without `fuse`, every node is stored.
[[nodiscard]] std::vector<Kernel> generate_kernels(std::span<const graph::NodePtr> outputs, bool fuse);

}  // namespace weft::compile
