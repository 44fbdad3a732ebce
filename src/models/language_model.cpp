#include <fmt/ranges.h>

#include <map>
#include <ranges>

#include "base/fail.h"
#include "formats/checkpoint.h"
#include "models/architectures.h"

namespace weft::models {
namespace {

auto loader_for(std::string_view model_type) {
  static const std::map<std::string_view, decltype(&load_llama)> kArchitectures{
      {"gpt2", load_gpt2}, {"llama", load_llama}, {"mistral", load_llama}, {"qwen2", load_llama}};
  const auto found = kArchitectures.find(model_type);
  if (found == kArchitectures.end()) {
    fail("the architecture '{}' is not supported; weft runs {}", model_type,
         fmt::join(std::views::keys(kArchitectures), ", "));
  }
  return found->second;
}

}  // namespace

void check_architecture(std::string_view model_type) { loader_for(model_type); }

std::shared_ptr<LanguageModel> load_language_model(const formats::Checkpoint& checkpoint,
                                                   const WeightFormat* quantize) {
  const auto load = loader_for(nn::Settings(checkpoint.config).text("model_type"));
  nn::Loader loader(checkpoint, quantize);
  std::shared_ptr<LanguageModel> model = load(loader);
  loader.finish();
  return model;
}

}  // namespace weft::models
