// Functions that are traced once and replayed, and a look at what an expression compiles to.
#pragma once

#include <weft/array.h>

#include <functional>
#include <string>

namespace weft {

using ArrayFunction = std::function<std::vector<Array>(const std::vector<Array>&)>;

/// A function's kernels, for arguments of fixed shapes and types.
class Trace {
 public:
  /// Calls the function once, on stand-ins for these arguments. Reading one, or what depends on one, throws Error.
  Trace(const ArrayFunction& function, const std::vector<Array>& arguments);

  [[nodiscard]] bool accepts(const std::vector<Array>& arguments) const;
  /// Submits the kernels. Throws ShapeError unless it accepts the arguments.
  [[nodiscard]] std::vector<Array> operator()(const std::vector<Array>& arguments) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Whether the array depends on a Trace's stand-ins.
[[nodiscard]] bool is_traced(const Array& x);

/// The same function, traced on its first call with each set of shapes and types. For one thread at a time.
[[nodiscard]] ArrayFunction compiled(ArrayFunction function);

struct KernelText {
  std::string name;
  int64_t workgroups;
  std::string wgsl;
};

/// The kernels that computing these arrays takes, in order. Runs nothing.
[[nodiscard]] std::vector<KernelText> explain(std::span<const Array> arrays);

}  // namespace weft
