#pragma once

#include <weft/weight_format.h>

#include <memory>
#include <string_view>

#include "formats/checkpoint.h"

namespace weft::models {

class LanguageModel {
 public:
  virtual ~LanguageModel() = default;
  [[nodiscard]] virtual int64_t vocabulary() const = 0;
  [[nodiscard]] virtual int64_t max_context() const = 0;
};

/// Throws Error, with the list of those that run, unless weft has this "model_type".
void check_architecture(std::string_view model_type);

/// Uploads the checkpoint's weights. With `quantize`, float matrices are converted to that format on the way.
[[nodiscard]] std::shared_ptr<LanguageModel> load_language_model(const formats::Checkpoint& checkpoint,
                                                                 const WeightFormat* quantize = nullptr);

}  // namespace weft::models
