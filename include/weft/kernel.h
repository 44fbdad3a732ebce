// Runs the caller's own WGSL on arrays.
#pragma once

#include <weft/array.h>

#include <map>
#include <string>

namespace weft {

struct KernelOptions {
  std::map<std::string, std::string> defines;
  std::map<std::string, std::string> includes;  ///< The text for each name that `#include "name"` may use.
};

/// A compute shader whose entry point is `main`. Group 0 binds the inputs as `var<storage, read>`, and then the outputs
/// as `var<storage, read_write>`. Buffers hold elements in row-major order, and then some padding.
class Kernel {
 public:
  struct Output {
    Shape shape;
    DType dtype = DType::kFloat32;
  };

  /// Applies `#define`, `#undef`, `#ifdef`, `#ifndef`, `#if`, `#elif`, `#else`, `#endif` and `#include`.
  explicit Kernel(std::string_view source, const KernelOptions& options = {});

  /// Runs on outputs that start as zeros. More than 32,768 workgroups are folded into rows of that many, and the shader
  /// must skip the surplus. The first call compiles it, and throws Error, with the source's own line, if that fails.
  [[nodiscard]] std::vector<Array> operator()(const std::vector<Array>& inputs, const std::vector<Output>& outputs,
                                              int64_t workgroups) const;

 private:
  std::string wgsl_;
  std::vector<std::string> origins_;  // Of each line.
};

}  // namespace weft
