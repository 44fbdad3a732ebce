#include "api/loading.h"

#include <weft/device.h>

#include <cmath>

#include "base/encoding.h"
#include "base/fail.h"
#include "formats/adapter.h"
#include "formats/hub.h"
#include "formats/sentence_settings.h"
#include "formats/translation_files.h"
#include "models/encoder_decoder.h"

namespace weft::api {
namespace {

void open_device(const LoadOptions& options) {
  if (!options.device.empty()) use_device(options.device);
  (void)current_device();
}

const WeightFormat* quantize_format(const LoadOptions& options) {
  return options.quantize.empty() ? nullptr : &encodable_format(options.quantize);
}

/// Opens the device and any adapter, then returns `load(checkpoint, choices)`.
auto with_choices(const PendingCheckpoint& checkpoint, const LoadOptions& options, const auto& load) {
  if (!std::isfinite(options.lora_scale)) fail("the adapter's scale is not finite");
  nn::LoadChoices choices{
      .quantize = quantize_format(options), .context = options.context, .adapter_scale = options.lora_scale};
  std::optional<formats::Checkpoint> adapter;
  if (!options.lora.empty()) choices.adapter = &adapter.emplace(formats::open_adapter(options.lora));
  open_device(options);
  return load(checkpoint.get(), choices);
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
  return with_choices(checkpoint, options, models::load_language_model);
}

std::shared_ptr<models::Encoder> upload_encoder(const PendingCheckpoint& checkpoint, const LoadOptions& options) {
  open_device(options);
  if (!formats::is_encoder(checkpoint.get().config.value("model_type", ""))) return nullptr;
  return with_choices(checkpoint, options, models::load_encoder);
}

bool is_encoder_decoder(const PendingCheckpoint& checkpoint, const LoadOptions& options) {
  open_device(options);
  return formats::is_encoder_decoder(checkpoint.get().config.value("model_type", ""));
}

std::shared_ptr<models::EncoderDecoder> upload_encoder_decoder(const PendingCheckpoint& checkpoint,
                                                               const LoadOptions& options) {
  return with_choices(checkpoint, options, models::load_encoder_decoder);
}

}  // namespace weft::api
