// A compiled graph that holds no arrays, and so runs on any inputs of the same shapes.
#pragma once

#include "compile/memory.h"
#include "compile/outline.h"

namespace weft::compile {

/// A kernel with its variant. The nodes of its bindings may be gone.
struct Step : Kernel {
  const kernels::Variant* variant = nullptr;
  gpu::PipelinePtr pipeline;
  gpu::BufferPtr spilled;  ///< The kernel's words that are not among its parameters.

  /// Switches to another of the variants, and starts compiling it.
  void choose(const kernels::Variant& other);
  /// Binds the storages of a run, with these values for the kernel's words.
  [[nodiscard]] gpu::DispatchPtr prepare(std::span<const StoragePtr> storages, std::span<const uint32_t> words) const;
};

class Executable {
 public:
  /// Returns while the pipelines are still compiling. Without `fuse`, every node is stored.
  Executable(std::span<const graph::NodePtr> outputs, const Inputs& inputs, bool fuse = true);

  /// Whether the constants that are compiled in have the same values among these.
  [[nodiscard]] bool accepts(const Inputs& inputs) const;

  /// Has the kernels run on the inputs of an outline with the same key, and returns where they leave the outputs.
  [[nodiscard]] std::vector<StoragePtr> run(const Inputs& inputs) const;

  std::vector<Step> steps;
  MemoryPlan memory;

 private:
  struct Constant {
    ConstantUse use;
    size_t step, input;
  };
  std::vector<Constant> constants_;  // By step.
};

/// The executable for a graph, from a cache of recent ones.
[[nodiscard]] std::shared_ptr<const Executable> executable_for(std::span<const graph::NodePtr> outputs,
                                                               const Outline& outline);

}  // namespace weft::compile
