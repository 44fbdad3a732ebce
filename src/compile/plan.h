// An executable that is bound once and replayed: a flat list of dispatches over fixed buffers.
#pragma once

#include "compile/executable.h"

namespace weft::compile {

struct PlanOptions {
  bool fuse = true;
};

class Plan {
 public:
  struct Step : compile::Step {
    std::span<const StoragePtr> storages;  ///< The plan's.

    [[nodiscard]] gpu::DispatchPtr prepare() const { return compile::Step::prepare(storages, words); }
  };

  /// Returns while the pipelines are still compiling.
  explicit Plan(std::span<const graph::NodePtr> outputs, PlanOptions options = {});
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan();

  /// Queues every dispatch. Sources are read as they are at that point in the queue.
  void run();

  /// Where each run leaves an output.
  [[nodiscard]] const StoragePtr& output(size_t index) const { return outputs_[index]; }

  [[nodiscard]] std::span<const Step> steps() const { return steps_; }

  /// Makes every step that solves this variant's problem use it.
  void choose(const kernels::Variants& variants, const kernels::Variant& variant);

 private:
  friend void grow(Storage& storage, int64_t bytes);

  std::vector<Step> steps_;
  std::vector<gpu::DispatchPtr> dispatches_;  // Null where a step has yet to be prepared.
  std::vector<StoragePtr> storages_;
  std::vector<StoragePtr> outputs_;
};

/// Moves the contents to a larger buffer. Plans that use the storage follow it.
void grow(Storage& storage, int64_t bytes);

}  // namespace weft::compile
