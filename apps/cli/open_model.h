// Loading, as every command that runs a model does it.
#pragma once

#include "commands.h"

namespace weft::cli {

/// Never destroys the value, so that the program ends without waiting for the GPU's objects to be freed.
template <class T>
T& keep_until_exit(T value) {
  return *new T(std::move(value));
}

/// Says so on stderr if the device in use is not a real GPU.
void note_software_device();

/// Loads the model, showing any download.
[[nodiscard]] Model& open_model(const ModelArguments& arguments);

}  // namespace weft::cli
