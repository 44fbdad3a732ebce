// Expressions that are compiled once and run many times, and the mutable arrays that feed them.
#pragma once

#include <weft/array.h>

#include "compile/plan.h"

namespace weft::array {

/// An array over a buffer.
[[nodiscard]] Array source(compile::StoragePtr storage, DType dtype, Shape shape,
                           graph::Known known = graph::Known::kNow);
/// An array over a new buffer of zeros, for its maker to fill.
[[nodiscard]] Array zeroed(Shape shape, DType dtype, graph::Known known = graph::Known::kNow);

[[nodiscard]] compile::Storage& storage_of(const Array& evaluated);
[[nodiscard]] std::vector<graph::NodePtr> nodes_of(std::span<const Array> arrays);

/// An array whose contents change in place. Expressions over it see its contents as of when they run.
class State {
 public:
  /// Starts as zeros.
  State(Shape shape, DType dtype);

  [[nodiscard]] const Array& array() const { return array_; }

  /// Replaces 32-bit elements from `first` on, for work that is queued after this call.
  template <Element T>
  void write(int64_t first, std::span<const T> values) const {
    gpu::write(buffer(), first * 4, std::as_bytes(values));
  }

  /// Lengthens the first axis, and keeps the contents. Compiled programs follow.
  void grow(int64_t entries);

  [[nodiscard]] const gpu::Buffer& buffer() const;

 private:
  Array array_;
};

class Program {
 public:
  explicit Program(std::span<const Array> outputs, compile::PlanOptions options = {});

  void run() { plan_.run(); }

  /// Holds the value from the latest run.
  [[nodiscard]] const Array& output(size_t index) const { return outputs_[index]; }

  [[nodiscard]] compile::Plan& plan() { return plan_; }

 private:
  compile::Plan plan_;
  std::vector<Array> outputs_;
};

}  // namespace weft::array
