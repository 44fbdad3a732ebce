#include <fmt/ranges.h>

#include <ranges>

#include "base/fail.h"
#include "formats/checkpoint.h"
#include "formats/sentence_settings.h"
#include "formats/translation_files.h"
#include "models/architectures.h"

namespace weft::models {
namespace {

auto loader_for(std::string_view model_type) {
  if (formats::is_encoder(model_type)) fail("a {} model embeds texts, and cannot generate or score them", model_type);
  if (formats::is_encoder_decoder(model_type))
    fail("a {} model has an encoder and a decoder, which this command does not take", model_type);
  const auto found = architectures().find(model_type);
  if (found == architectures().end()) {
    fail("the architecture '{}' is not supported; weft runs {}, translates with {}, and embeds with {}", model_type,
         fmt::join(std::views::keys(architectures()), ", "), fmt::join(formats::kEncoderDecoders, ", "),
         fmt::join(formats::kEncoders, ", "));
  }
  return found->second;
}

}  // namespace

void check_architecture(std::string_view model_type) {
  if (!formats::is_encoder(model_type) && !formats::is_encoder_decoder(model_type)) loader_for(model_type);
}

std::shared_ptr<LanguageModel> load_language_model(const formats::Checkpoint& checkpoint,
                                                   const nn::LoadChoices& choices) {
  const auto load = loader_for(nn::Settings(checkpoint.config).text("model_type"));
  nn::Loader loader(checkpoint, choices);
  std::shared_ptr<LanguageModel> model = load(loader);
  loader.finish();
  return model;
}

}  // namespace weft::models
