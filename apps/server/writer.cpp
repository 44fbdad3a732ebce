#include "server/writer.h"

#include "base/fail.h"
#include "server/call_grammar.h"

namespace weft::server {
namespace {

text::Codec codec_of(Model& model) {
  text::Codec codec = api::ModelParts(model).codec.get();
  std::erase_if(codec.stop_tokens, [&](int32_t id) { return id >= model.vocabulary(); });
  return codec;
}

Engine engine_for(Model& model, EngineOptions options) {
  const api::ModelParts parts(model);
  options.speculate = parts.speculates;
  return {parts.weights, options};
}

/// Stops the work when nothing is left to hear of it, as when a stream's headers could not be sent.
struct Listener {
  std::shared_ptr<Generation> generation;
  ~Listener() { generation->fail(ApiError::client_left()); }
};

}  // namespace

Writer::Writer(Model& model, EngineOptions options)
    : model_(model),
      codec_(codec_of(model)),
      dialect_(codec_.chat_template),
      showing_(dialect_.showing_markers(codec_.tokenizer)),
      grammars_(
          std::async(std::launch::async,
                     [this] { return text::GrammarCompiler(showing_, model_.vocabulary(), codec_.stop_tokens); })),
      engine_(engine_for(model, options)) {}

Sampling Writer::default_sampling() const {
  Sampling sampling = model_.default_sampling();
  if (sampling.temperature == 0) sampling.temperature = 1;
  return sampling;
}

ReplyRules Writer::rules_for(const Task& task) const {
  ReplyRules rules{
      .tokenizer = showing_, .dialect = dialect_, .stop_tokens = codec_.stop_tokens, .stop_strings = task.stop};
  if (task.grammar) rules.answer = grammars_.get().compile(*task.grammar);
  return rules;
}

ReplyRules::Thinking Writer::thinking_after(std::span<const int32_t> prompt) const {
  if (dialect_.think_open.empty()) return ReplyRules::Thinking::kNever;
  std::string tail = text::decode(showing_, prompt.last(std::min<size_t>(prompt.size(), 24)));
  tail.erase(tail.find_last_not_of(" \n") + 1);
  if (tail.ends_with(dialect_.think_open + dialect_.think_label)) return ReplyRules::Thinking::kStarted;
  return tail.ends_with(dialect_.think_close) ? ReplyRules::Thinking::kNever : ReplyRules::Thinking::kMayStart;
}

HttpResponse Writer::chat(const CallPtr& call, const Conversation& conversation, const Task& task,
                          std::shared_ptr<Encoder> encoder) {
  if (conversation.messages.empty()) fail("a chat needs at least one message");
  if (conversation.wants_reasoning && dialect_.think_open.empty())
    throw ApiError(400, "this model does not reason, so it takes no reasoning effort", "", "unsupported_parameter");
  Json variables = conversation.variables;
  variables.erase("tools");
  for (const Tool& tool : conversation.tools) {
    if (dialect_.knows_tools) variables["tools"].push_back(tool.declaration());
  }
  const std::vector<std::vector<int32_t>> prompts{
      codec_.encode_chat(dialect_.adapt(conversation.messages, conversation.tools), variables)};
  ReplyRules rules = rules_for(task);
  rules.thinking = thinking_after(prompts[0]);
  rules.tools = conversation.callable;
  rules.must_call = conversation.must_call;
  if (!rules.tools.empty())
    rules.calls = grammars_.get().compile(call_grammar(dialect_.calls, rules.tools, conversation.parallel_calls));
  if (!codec_.turn_end.empty()) {
    rules.drops_space = true;
    if (!rules.answer) rules.stop_strings.push_back(codec_.turn_end);
  }
  return respond(call, prompts, task, std::move(rules), std::move(encoder));
}

HttpResponse Writer::complete(const CallPtr& call, const std::vector<std::vector<int32_t>>& prompts, const Task& task,
                              std::shared_ptr<Encoder> encoder) {
  ReplyRules rules = rules_for(task);
  rules.continues_text = true;
  return respond(call, prompts, task, std::move(rules), std::move(encoder));
}

void Writer::check(std::span<const int32_t> prompt, const Task& task) const {
  if (prompt.empty()) fail("the prompt is empty");
  if (std::ssize(prompt) >= context()) {
    throw ApiError(
        400, fmt::format("the prompt has {} tokens, which is too long for a context of {}", prompt.size(), context()),
        "", "context_length_exceeded");
  }
  const auto check_id = [vocabulary = model_.vocabulary()](int32_t id) {
    if (id < 0 || id >= vocabulary) fail("the token id {} is outside the model's vocabulary of {}", id, vocabulary);
  };
  std::ranges::for_each(prompt, check_id);
  for (const auto& [id, bias] : task.request.logit_bias) check_id(id);
}

HttpResponse Writer::respond(const CallPtr& call, const std::vector<std::vector<int32_t>>& prompts, const Task& task,
                             ReplyRules rules, std::shared_ptr<Encoder> encoder) {
  if (task.ignore_eos && rules.has_grammar())
    fail("a reply that follows a grammar or calls tools cannot ignore its end");
  for (const std::vector<int32_t>& prompt : prompts) check(prompt, task);
  call->hold(std::ssize(prompts) * task.choices);
  const auto generation = std::make_shared<Generation>(std::make_shared<ReplyRules>(std::move(rules)), task.stream);
  std::vector<generate::Request> requests;
  for (const std::vector<int32_t>& prompt : prompts) {
    for (int64_t choice = 0; choice < task.choices; ++choice) {
      generate::Request request = task.request;
      request.prompt = prompt;
      request.sampling.seed += choice * uint64_t{0x2545f4914f6cdd1d};  // So that no choice repeats a nearby seed's.
      if (!task.ignore_eos) request.stop_tokens = codec_.stop_tokens;
      requests.push_back(generation->add_choice(std::move(request), task.scored, /*counts_prompt=*/choice == 0));
    }
  }
  const auto listener = std::make_shared<Listener>(generation);
  engine_.submit(generation, std::move(requests));

  const auto relay = [call, listener, encoder = std::move(encoder)](const Send& send) {
    std::string events;
    const auto flush = [&] {
      if (!send(std::exchange(events, {}))) throw ApiError::client_left();
    };
    try {
      encoder->start(events);
      flush();
      listener->generation->follow(call->client_left, call->usage, [&](std::span<Delta> deltas) {
        for (Delta& delta : deltas) encoder->add(std::move(delta), events);
        flush();
      });
      Json whole = encoder->finish(call->usage, events);
      flush();
      return whole;
    } catch (const std::exception&) {
      listener->generation->fail(ApiError::current());
      encoder->fail(ApiError::current(), events);
      send(events);
      throw;
    }
  };
  if (!task.stream) return {.body = dump(relay([](std::string_view) { return true; }))};
  call->status = ApiError::client_left().status;  // Unless the stream runs.
  const auto stream = [call, relay](const Send& send) {
    try {
      relay(send);
      call->status = 200;
    } catch (const std::exception&) {
      call->status = ApiError::current().status;
    }
  };
  return {.type = "text/event-stream",
          .stream = stream,
          .headers = {{"Cache-Control", "no-cache"}, {"X-Accel-Buffering", "no"}}};
}

}  // namespace weft::server
