// Turns a checkpoint's tensors into layers, and checks each against the shape that the settings imply.
#pragma once

#include <set>
#include <string>

#include "array/weight_upload.h"
#include "nn/layers.h"
#include "nn/load_choices.h"
#include "nn/settings.h"

namespace weft::nn {

/// Which of a tensor's rows to load, in order. Empty means all, as they are.
using RowOrder = std::vector<int64_t>;

/// `count` rows, from `first` on.
[[nodiscard]] RowOrder row_range(int64_t first, int64_t count);

class Loader {
 public:
  /// Throws DeviceError if the GPU is too small.
  Loader(const formats::Checkpoint& checkpoint, const LoadChoices& choices);

  [[nodiscard]] bool has(const std::string& name) const;
  [[nodiscard]] std::vector<float> floats(const std::string& name, int64_t size) const;
  [[nodiscard]] Array vector(const std::string& name, int64_t size, const RowOrder& order = {}, float offset = 0) const;
  /// A convolution's weights for each channel, stored as [channels, taps], as [taps, channels].
  [[nodiscard]] Array taps(const std::string& name, int64_t channels, int64_t taps, const RowOrder& order = {}) const;
  [[nodiscard]] Weights matrix(const std::string& name, int64_t rows, int64_t columns, RowOrder order = {});
  [[nodiscard]] Weights unquantized_matrix(const std::string& name, int64_t rows, int64_t columns);
  /// A stack of matrices, for array/experts.h.
  [[nodiscard]] Weights experts(const std::string& name, int64_t count, int64_t rows, int64_t columns);
  /// A linear layer that is never quantised, since it makes choices.
  [[nodiscard]] Linear router(const std::string& prefix, int64_t outputs, int64_t inputs);
  /// `prefix`.weight, with `prefix`.bias and the adapter's part if there are any.
  [[nodiscard]] Linear linear(const std::string& prefix, int64_t outputs, int64_t inputs, const RowOrder& order = {});
  /// The same, where the order depends on the file's settings. Those of an adapter may differ from the model's.
  [[nodiscard]] Linear linear(const std::string& prefix, int64_t outputs, int64_t inputs,
                              const std::function<RowOrder(const Settings&)>& order_in);
  [[nodiscard]] LayerNorm layer_norm(const std::string& prefix, int64_t width, double epsilon) const;
  /// lm_head, or the embedding if the model ties them.
  [[nodiscard]] Linear output_head(const Weights& embedding, bool tied_by_default);

  /// Uploads the matrices. None may be used before this. Throws Error if part of the adapter found no layer.
  void finish();

  const Settings settings;
  const LoadChoices choices;

 private:
  std::optional<LowRank> low_rank(const std::string& prefix, int64_t outputs, int64_t inputs, RowOrder order);

  const formats::Checkpoint& checkpoint_;
  std::set<std::string> adapted_;  // The adapter's tensors that are in use.
  array::WeightUpload upload_;
};

}  // namespace weft::nn
