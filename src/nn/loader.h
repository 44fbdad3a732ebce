// Turns a checkpoint's tensors into layers, and checks each against the shape that the settings imply.
#pragma once

#include <string>

#include "array/weight_upload.h"
#include "nn/layers.h"
#include "nn/settings.h"

namespace weft::formats {
struct Checkpoint;
}

namespace weft::nn {

/// Which of a tensor's rows to load, in order. Empty means all, as they are.
using RowOrder = std::vector<int64_t>;

class Loader {
 public:
  /// With `quantize`, float matrices are converted to that format. Throws DeviceError if the GPU is too small.
  Loader(const formats::Checkpoint& checkpoint, const WeightFormat* quantize);

  [[nodiscard]] bool has(const std::string& name) const;
  [[nodiscard]] std::vector<float> floats(const std::string& name, int64_t size) const;
  [[nodiscard]] Array vector(const std::string& name, int64_t size, const RowOrder& order = {}) const;
  [[nodiscard]] Weights matrix(const std::string& name, int64_t rows, int64_t columns, RowOrder order = {});
  /// `prefix`.weight, and `prefix`.bias if there is one.
  [[nodiscard]] Linear linear(const std::string& prefix, int64_t outputs, int64_t inputs, const RowOrder& order = {});
  /// lm_head, or the embedding if the model ties them.
  [[nodiscard]] Linear output_head(const Weights& embedding, bool tied_by_default);

  /// Uploads the matrices. None may be used before this.
  void finish() { upload_.finish(); }

  const Settings settings;

 private:
  const formats::Checkpoint& checkpoint_;
  const WeightFormat* quantize_;
  array::WeightUpload upload_;
};

}  // namespace weft::nn
