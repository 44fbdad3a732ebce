// Other projects' hand-written shaders, read from a folder and bound as those projects bind them.
#pragma once

#include <weft/array.h>

#include <filesystem>
#include <map>

#include "gpu/device.h"

namespace weft::bench {

/// A shader that is ready to run, and the array that it fills.
struct ReferenceRun {
  std::vector<gpu::DispatchPtr> dispatches;
  Array result;
  std::vector<Array> held;  ///< Inputs of its own.
};

/// Each function takes evaluated arrays, of f32 unless it says otherwise.
class ReferenceShaders {
 public:
  explicit ReferenceShaders(std::filesystem::path folder) : folder_(std::move(folder)) {}

  [[nodiscard]] ReferenceRun scale(const Array& x, float factor, float bias) const;
  [[nodiscard]] ReferenceRun add_row(const Array& x, const Array& row) const;
  [[nodiscard]] ReferenceRun kron(const Array& a, const Array& b) const;
  /// Each of the int32 words has a position above a 16-bit id.
  [[nodiscard]] ReferenceRun embed(const Array& words, const Array& table, const Array& positions) const;
  /// The codes are uint8 [rows, columns / 2], with the first of two in the low nibble. Every block's scale is 1.
  [[nodiscard]] ReferenceRun nf4_matmul(const Array& x, const Array& codes) const;

 private:
  [[nodiscard]] std::string source(const std::string& name, const std::map<std::string, std::string>& defines) const;

  std::filesystem::path folder_;
};

}  // namespace weft::bench
