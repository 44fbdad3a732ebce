// The fourth pass: gives stored nodes their buffers.
#pragma once

#include <optional>
#include <unordered_map>

#include "compile/kernel.h"

namespace weft::compile {

/// An array's place on the GPU. The buffer may be replaced by a larger one (see grow() in plan.h).
struct Storage {
  gpu::BufferPtr buffer;
  std::optional<std::pair<int64_t, int64_t>> range;  ///< The least and greatest element, once used as indices.
};
using StoragePtr = std::shared_ptr<Storage>;

/// Outputs get buffers of their own. Other nodes take turns in scratch buffers, which all plans share, since plans run
/// one after another and leave nothing in them.
[[nodiscard]] std::unordered_map<const graph::Node*, StoragePtr> plan_memory(std::span<const Kernel> kernels,
                                                                             std::span<const graph::NodePtr> outputs);

}  // namespace weft::compile
