#include "api/loading.h"

#include <weft/device.h>

#include "formats/hub.h"

namespace weft::api {
namespace {

void open_device(const LoadOptions& options) {
  if (!options.device.empty()) use_device(options.device);
  (void)current_device();
}

const WeightFormat* quantize_format(const LoadOptions& options) {
  return options.quantize.empty() ? nullptr : &weight_format(options.quantize);
}

}  // namespace

PendingCheckpoint fetch_checkpoint(std::string_view name, const LoadOptions& options) {
  const auto check_before_download = [&](std::string_view model_type) {
    models::check_architecture(model_type);
    quantize_format(options);
    open_device(options);
  };
  return std::async(std::launch::async, formats::open_checkpoint,
                    formats::resolve_model(name, options.on_download, check_before_download));
}

std::shared_ptr<models::LanguageModel> upload(const PendingCheckpoint& checkpoint, const LoadOptions& options) {
  const WeightFormat* format = quantize_format(options);
  open_device(options);
  return models::load_language_model(checkpoint.get(), format);
}

}  // namespace weft::api
