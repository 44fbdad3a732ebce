#include "api/loading.h"

#include <weft/device.h>

#include <charconv>
#include <cmath>

#include "base/background.h"
#include "base/encoding.h"
#include "base/fail.h"
#include "formats/adapter.h"
#include "formats/hub.h"
#include "formats/rwkv.h"
#include "formats/sentence_settings.h"
#include "formats/translation_files.h"
#include "models/encoder_decoder.h"

namespace weft::api {
namespace {

void open_device(const LoadOptions& options) {
  if (!options.device.empty()) use_device(options.device);
  (void)current_device();
}

/// Opens the device and any adapter, then returns `load(checkpoint, choices)`.
auto with_choices(const PendingCheckpoint& checkpoint, const LoadOptions& options, const auto& load) {
  if (!std::isfinite(options.lora_scale)) fail("the adapter's scale is not finite");
  nn::LoadChoices choices = quantize_choices(options.quantize);
  choices.context = options.context;
  choices.adapter_scale = options.lora_scale;
  std::optional<formats::Checkpoint> adapter;
  if (!options.lora.empty()) choices.adapter = &adapter.emplace(formats::open_adapter(options.lora));
  open_device(options);
  if (adapter && formats::is_rwkv(checkpoint.get()))
    return load(formats::adapt_rwkv(checkpoint.get(), *adapter), choices);
  return load(checkpoint.get(), choices);
}

}  // namespace

nn::LoadChoices quantize_choices(std::string_view text) {
  if (text.empty()) return {};
  const size_t colon = text.find(':');
  nn::LoadChoices choices{.quantize = &encodable_format(text.substr(0, colon))};
  if (colon == std::string_view::npos) return choices;
  const std::string_view count = text.substr(colon + 1);
  int64_t layers = -1;
  if (std::from_chars(count.data(), count.data() + count.size(), layers).ptr != count.data() + count.size() ||
      layers < 0)
    fail("{:?} is not a number of layers to quantise", count);
  choices.quantize_layers = layers;
  return choices;
}

PendingCheckpoint fetch_checkpoint(std::string_view name, const LoadOptions& options) {
  if (options.cache_bits != 8 && options.cache_bits != 16) fail("a cache has 8 or 16 bits, not {}", options.cache_bits);
  const auto check_before_download = [&](std::string_view model_type) {
    models::check_architecture(model_type);
    std::ignore = quantize_choices(options.quantize);
    open_device(options);
  };
  return std::async(in_background(), formats::open_checkpoint,
                    formats::resolve_model(name, options.on_download, check_before_download));
}

std::shared_ptr<models::LanguageModel> upload(const PendingCheckpoint& checkpoint, const LoadOptions& options) {
  std::shared_ptr<models::LanguageModel> model = with_choices(checkpoint, options, models::load_language_model);
  model->byte_keys = options.cache_bits == 8;
  return model;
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
  if (options.cache_bits != 16) fail("a model with an encoder and a decoder needs a cache of 16 bits");
  return with_choices(checkpoint, options, models::load_encoder_decoder);
}

}  // namespace weft::api
