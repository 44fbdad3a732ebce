// A model's calls. One starts a job, and the host then calls "step" until that has a result.
#include <utility>

#include "api/model_parts.h"
#include "calls.h"
#include "loaded_model.h"

namespace weft::web {
namespace {

using api::ModelParts;

std::optional<Steps<json>> job;
bool cancelled = false;
json pieces = json::array();  // The text since the last step, each piece with its document.
int64_t tokens = 0;

Model& model() { return loaded_model.value(); }

void write(size_t document, std::string_view text) { pieces.push_back(json::array({text, document})); }

GenerateOptions generate_options(const json& given) {
  Sampling sampling = model().default_sampling();
  const auto set = [&]<class T>(const char* name, T& setting) { setting = option(given, name, setting); };
  set("temperature", sampling.temperature);
  set("topK", sampling.top_k);
  set("topP", sampling.top_p);
  set("minP", sampling.min_p);
  set("repeatPenalty", sampling.repeat_penalty);
  set("presencePenalty", sampling.presence_penalty);
  set("frequencyPenalty", sampling.frequency_penalty);
  set("seed", sampling.seed);
  GenerateOptions options{.sampling = sampling, .cancelled = [] { return cancelled; }};
  set("raw", options.raw);
  set("system", options.system);
  set("maxTokens", options.max_tokens);
  set("stop", options.stop);
  set("beam", options.beam);
  options.on_token = [](int32_t) { ++tokens; };
  return options;
}

Steps<json> generate(json given) {
  const GenerateOptions options = generate_options(given);
  const TextCallback on_text = std::bind_front(write, 0);
  std::vector<Message> messages;
  for (const json& message : given["messages"]) messages.push_back({message.at("role"), message.at("content")});
  Steps<Reply> steps = given.contains("prompt")
                           ? ModelParts::replying(model(), option<std::string>(given, "prompt", ""), options, on_text)
                           : ModelParts::chatting(model(), messages, options, on_text);
  while (steps.step()) co_await kPause;
  const Reply reply = steps.finish();
  co_return json{{"text", reply.text},
                 {"promptIds", reply.prompt_ids},
                 {"tokenIds", reply.token_ids},
                 {"finishReason", name_of(reply.finish_reason)},
                 {"prefillMs", reply.prefill_ms},
                 {"decodeMs", reply.decode_ms}};
}

DocumentFormat document_format(const std::string& name) {
  if (name == "html") return DocumentFormat::kHtml;
  if (name == "srt") return DocumentFormat::kSrt;
  if (name != "text") fail("the formats are text, html and srt, not {:?}", name);
  return DocumentFormat::kText;
}

Steps<json> translate(json given) {
  const std::vector<std::string> texts = given.at("texts");
  const TranslateOptions options{.source = option<std::string>(given, "source", ""),
                                 .target = option<std::string>(given, "target", ""),
                                 .beam = option(given, "beam", 0),
                                 .format = document_format(option<std::string>(given, "format", "text")),
                                 .max_tokens = option(given, "maxTokens", 0),
                                 .on_progress = [](uint64_t) {
                                   if (cancelled) fail("the translation was cancelled");
                                 }};
  Steps<uint64_t> steps = ModelParts::translating(model(), texts, write, options);
  while (steps.step()) co_await kPause;
  co_return json();
}

/// The vectors go back as bulk data.
Steps<json> embed(json given) {
  const std::vector<std::string> texts = given.at("texts");
  std::vector<size_t> cut;
  auto steps = ModelParts::embedding(model(), texts, [&](size_t index) { cut.push_back(index); });
  while (steps.step()) {
    if (cancelled) co_return json();
    co_await kPause;
  }
  for (const std::vector<float>& vector : steps.finish()) {
    const auto bytes = std::as_bytes(std::span(vector));
    bytes_out.insert(bytes_out.end(), bytes.begin(), bytes.end());
  }
  co_return json{{"cut", cut}};
}

Call starting(Steps<json> (*start)(json)) {
  return [start](const json& given) {
    cancelled = false;
    pieces.clear();
    tokens = 0;
    job.emplace(start(given));
    return json();
  };
}

json step(const json& cancel) {
  cancelled = cancel;
  json progress = job.value().step() ? json::object() : json{{"result", job->finish()}};
  progress["pieces"] = std::exchange(pieces, json::array());
  progress["tokens"] = tokens;
  return progress;
}

}  // namespace

void add_model_calls(Calls& calls) {
  calls["generate"] = starting(generate);
  calls["translate"] = starting(translate);
  calls["embed"] = starting(embed);
  calls["step"] = step;
  calls["tokenize"] = [](const json& text) -> json { return model().tokenize(text.get<std::string>()); };
  calls["detokenize"] = [](const json& ids) -> json { return model().detokenize(ids.get<std::vector<int32_t>>()); };
}

}  // namespace weft::web
