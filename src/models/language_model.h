#pragma once

#include <weft/array.h>

#include <memory>
#include <string_view>

#include "nn/load_choices.h"

namespace weft {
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

  bool byte_keys = false;  ///< Its caches hold keys and values in 8 bits.
};

/// Throws Error, with the list of those that run, unless weft has this "model_type".
void check_architecture(std::string_view model_type);

/// Uploads the checkpoint's weights.
[[nodiscard]] std::shared_ptr<LanguageModel> load_language_model(const formats::Checkpoint& checkpoint,
                                                                 const nn::LoadChoices& choices = {});

}  // namespace models
}  // namespace weft
