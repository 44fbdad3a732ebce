// POST /translate and GET /languages, as LibreTranslate has them.
#include "api/model_parts.h"
#include "api/translator.h"
#include "server/endpoints.h"
#include "text/translation/languages.h"

namespace weft::server {
namespace {

/// Clients expect "de". A longer code stays where the short one would find another script of the language.
std::string client_code(const std::string& code, std::span<const std::string> codes) {
  const std::string shortest = text::short_code(code);
  return text::find_language(shortest, codes) == code ? shortest : code;
}

}  // namespace

HttpResponse translate(Call& call, Model& model, const std::function<void()>& check) {
  Fields fields(call.body);
  const std::vector<std::string> texts = fields.texts("q");
  if (fields.any("q").is_null()) fields.refuse("q", "is required");
  TranslateOptions options{.source = fields.required_text("source"), .target = fields.required_text("target")};
  if (fields.word("format", {"text", "html"}) == "html") options.format = DocumentFormat::kHtml;
  Json detected;
  if (options.source == "auto") {
    const std::vector<std::string> sources = api::ModelParts(model).translator->languages(std::nullopt);
    if (sources.size() > 1) fields.refuse("source", "cannot be auto: this model must be told its source language");
    options.source = sources.empty() ? "" : sources[0];
    if (!sources.empty()) detected = {{"confidence", 100}, {"language", client_code(sources[0], sources)}};
  }
  options.on_progress = [&](uint64_t) { check(); };
  options.on_sentence = [&](const TranslatedSentence& sentence) {
    call.usage.prompt += std::ssize(sentence.source_ids);
    call.usage.completion += std::ssize(sentence.token_ids);
  };
  const std::vector<std::string> translations = model.translate(texts, options);

  const bool batch = fields.any("q").is_array();
  const auto for_each_text = [&](const Json& value) { return batch ? Json(std::vector(texts.size(), value)) : value; };
  Json answer{{"translatedText", batch ? Json(translations) : Json(translations[0])}};
  if (!detected.is_null()) answer["detectedLanguage"] = for_each_text(detected);
  const Json& alternatives = fields.any("alternatives");  // It is a most, and so none will do.
  if (!alternatives.is_null() && alternatives != 0 && alternatives != "0")
    answer["alternatives"] = for_each_text(Json::array());
  return {.body = dump(answer)};
}

HttpResponse languages(Model& model) {
  const api::Translator& translator = *api::ModelParts(model).translator;
  std::vector<std::string> sources = translator.languages(std::nullopt);
  if (sources.empty()) sources = text::common_languages();
  std::map<std::string, std::set<std::string>> targets_of;
  std::map<std::string, std::string> target_codes;
  for (const std::string& source : sources) {
    std::set<std::string>& own = targets_of[client_code(source, sources)];
    const std::vector<std::string> targets = translator.languages(source);
    for (const std::string& target : targets) {
      if (!target_codes.contains(target)) target_codes[target] = client_code(target, targets);
      own.insert(target_codes[target]);
      targets_of.try_emplace(target_codes[target]);
    }
  }
  Json list = Json::array();
  for (const auto& [code, targets] : targets_of) {
    const std::string name = text::language_name(code);
    list.push_back({{"code", code}, {"name", name.empty() ? code : name}, {"targets", targets}});
  }
  return {.body = dump(list)};
}

}  // namespace weft::server
