// A compiled graph that holds no buffers, and so runs on any sources of the same shapes.
#pragma once

#include "compile/memory.h"

namespace weft::compile {

/// What a graph's kernels depend on, apart from the contents of its sources.
struct Outline {
  explicit Outline(std::span<const graph::NodePtr> outputs);

  std::string key;  ///< Equal for graphs that one executable computes.
  std::vector<StoragePtr> sources;
};

class Executable {
 public:
  Executable(std::span<const graph::NodePtr> outputs, const Outline& outline);

  /// Queues the kernels on the sources of an outline with the same key, and returns where they leave the outputs.
  [[nodiscard]] std::vector<StoragePtr> run(std::span<const StoragePtr> sources) const;

 private:
  struct Step {
    gpu::PipelinePtr pipeline;
    gpu::Parameters parameters;
    int64_t workgroups;
    std::vector<size_t> places;     // Each binding's place among the buffers of a run.
    std::vector<size_t> last_uses;  // Places that are free after this step.
  };

  std::vector<Step> steps_;
  std::vector<int64_t> bytes_;  // Of each place. The sources come first.
  std::vector<size_t> outputs_;
};

/// The executable for a graph, from a cache of recent ones.
[[nodiscard]] std::shared_ptr<const Executable> executable_for(std::span<const graph::NodePtr> outputs,
                                                               const Outline& outline);

}  // namespace weft::compile
