// The fourth pass: gives stored nodes their buffers.
#pragma once

#include "compile/kernel.h"
#include "compile/storage.h"

namespace weft::compile {

/// Numbers the storages of a run: the sources, then the outputs, and then scratch, in which other nodes take turns.
class MemoryPlan {
 public:
  MemoryPlan() = default;
  /// Gives each of the kernels' bindings its place.
  MemoryPlan(std::span<Kernel> kernels, std::span<const graph::NodePtr> outputs, std::span<const StoragePtr> sources);

  /// A storage for each place. Scratch is shared with all other runs, since they leave nothing in it.
  [[nodiscard]] std::vector<StoragePtr> storages(std::span<const StoragePtr> sources) const;

  std::vector<size_t> outputs;  ///< Their places.

 private:
  std::vector<int64_t> output_bytes_, scratch_bytes_;
};

}  // namespace weft::compile
