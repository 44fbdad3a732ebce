#pragma once

#include <weft/array.h>
#include <weft/weight_format.h>

#include <memory>
#include <string_view>

namespace weft {
namespace formats {
struct Checkpoint;
}
namespace nn {
struct Batch;
struct CacheShape;
class KvCache;
}  // namespace nn

namespace models {

class LanguageModel {
 public:
  virtual ~LanguageModel() = default;
  [[nodiscard]] virtual int64_t vocabulary() const = 0;
  [[nodiscard]] virtual int64_t max_context() const = 0;
  [[nodiscard]] virtual nn::CacheShape cache_shape() const = 0;
  /// [output rows, vocabulary]. Running it adds the batch to the cache.
  [[nodiscard]] virtual Array logits(const nn::Batch& batch, const nn::KvCache& cache) const = 0;
};

/// Throws Error, with the list of those that run, unless weft has this "model_type".
void check_architecture(std::string_view model_type);

/// Uploads the checkpoint's weights. With `quantize`, float matrices are converted to that format on the way.
[[nodiscard]] std::shared_ptr<LanguageModel> load_language_model(const formats::Checkpoint& checkpoint,
                                                                 const WeightFormat* quantize = nullptr);

}  // namespace models
}  // namespace weft
