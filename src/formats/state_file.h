// Files that hold the state of a recurrent model.
#pragma once

#include "formats/checkpoint.h"

namespace weft::formats {

/// Tells models apart by their tensors' names and shapes and a sample of their values. It is the same for the same
/// weights in any float type or file format.
[[nodiscard]] std::string identity_of(const Checkpoint& checkpoint);

struct SavedState {
  std::string model;  ///< Its identity.
  std::vector<float> values;
};

/// Writes a safetensors file, which takes its name only once it is whole.
void write_state_file(const std::filesystem::path& path, std::string_view model, std::span<const float> values);

/// Empty if write_state_file() did not write this file. Throws Error if it is damaged, or of a later version.
[[nodiscard]] std::optional<SavedState> read_state_file(const std::filesystem::path& path);

}  // namespace weft::formats
