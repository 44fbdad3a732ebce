#pragma once

#include <weft/weight_format.h>

#include <optional>

namespace weft::formats {
struct Checkpoint;
}

namespace weft::nn {

/// What the user, and not the model's files, says about loading it.
struct LoadChoices {
  const WeightFormat* quantize = nullptr;  ///< Float matrices are converted to this on the way.
  int64_t context = 0;                     ///< 0 if the user leaves it to the model.
  const formats::Checkpoint* adapter = nullptr;
  double adapter_scale = 1;
  std::optional<int64_t> quantize_layers;  ///< If set, only the matrices of so many first layers are converted.
};

}  // namespace weft::nn
