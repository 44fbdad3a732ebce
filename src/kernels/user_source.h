// The C-like preprocessor for shaders that users write.
#pragma once

#include <weft/kernel.h>

namespace weft::kernels {

struct UserSource {
  std::string wgsl;
  std::vector<std::string> origins;  ///< For each line: its file, its number there, and its text as written.
};

/// Throws Error, with the line, for a directive that is wrong.
[[nodiscard]] UserSource preprocess(std::string_view source, const KernelOptions& options);

}  // namespace weft::kernels
