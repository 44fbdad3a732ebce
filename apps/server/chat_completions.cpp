// POST /v1/chat/completions
#include "server/chunks.h"
#include "server/endpoints.h"

namespace weft::server {
namespace {

using Kind = Delta::Kind;

void append(Json& text, const std::string& more) {
  if (text.is_null()) text = "";
  text.get_ref<std::string&>() += more;
}

class ChatEncoder final : public ChunkEncoder {
 public:
  ChatEncoder(Fields& fields, const Task& task, const std::string& model)
      : ChunkEncoder(fields, task.stream, "chatcmpl-", task.stream ? "chat.completion.chunk" : "chat.completion",
                     model),
        scored_(task.scored),
        choices_(task.choices) {}

  void start(std::string& events) override {
    for (size_t index = 0; streams_ && index < choices_.size(); ++index)
      send({{"index", index},
            {"delta", {{"role", "assistant"}, {"content", ""}}},
            {"logprobs", nullptr},
            {"finish_reason", nullptr}},
           events);
  }

  void add(Delta delta, std::string& events) override {
    Choice& choice = choices_[delta.choice];
    Json change = Json::object();
    Json& message = streams_ ? change : choice.message;
    if (streams_) choice.scores.clear();
    for (const ScoredToken& token : delta.scores) choice.scores.push_back(score_json(token));
    if (delta.kind == Kind::kText) append(message["content"], delta.text);
    if (delta.kind == Kind::kReasoning) append(message["reasoning_content"], delta.text);
    if (delta.kind == Kind::kFinish) choice.finish_reason = delta.text;
    if (delta.kind == Kind::kCall) {
      ++choice.calls;
      message["tool_calls"].push_back(
          {{"id", new_id("call_")}, {"type", "function"}, {"function", {{"name", delta.text}, {"arguments", ""}}}});
    }
    if (delta.kind == Kind::kArguments) {
      if (streams_) message["tool_calls"].emplace_back();
      append(message["tool_calls"].back()["function"]["arguments"], delta.text);
    }
    if (!streams_) return;
    if (change.contains("tool_calls")) change["tool_calls"][0]["index"] = choice.calls - 1;
    send(spell(delta.choice, "delta", std::move(change)), events);
  }

 private:
  struct Choice {
    Json message{{"role", "assistant"}, {"content", nullptr}, {"refusal", nullptr}};
    Json scores = Json::array(), finish_reason;
    int calls = 0;
  };

  Json spell(size_t index, const char* key, Json message) {
    Choice& choice = choices_[index];
    Json json = Json::object();
    json["index"] = index;
    json[key] = std::move(message);
    json["logprobs"] = scored_ ? Json{{"content", choice.scores}, {"refusal", nullptr}} : Json();
    json["finish_reason"] = choice.finish_reason;
    return json;
  }

  Json choices() override {
    Json all;
    for (Choice& choice : choices_) {
      Json& content = choice.message["content"];
      append(content, "");
      if (choice.calls > 0 && content.get_ref<std::string&>().empty()) content = nullptr;
      all.push_back(spell(all.size(), "message", std::move(choice.message)));
    }
    return all;
  }

  bool scored_;
  std::vector<Choice> choices_;
};

void add_message(Fields& message, Conversation& conversation) {
  std::ignore = message.required_text("role");
  const std::string role = message.word("role", {"user", "assistant", "system", "developer", "tool"});
  const std::string content = read_content(message, "content");
  if (role != "assistant" && message.any("content").is_null())
    message.refuse("content", "is required", "missing_required_parameter");
  if (role == "tool") return conversation.add_result(message.required_text("tool_call_id"), content);
  message.only("function_call", nullptr);
  message.only("audio", nullptr);
  Json turn{{"role", role == "developer" ? "system" : role}, {"content", content}};
  for (const char* key : {"name", "reasoning_content"}) {
    if (const auto value = message.text(key)) turn[key] = *value;
  }
  conversation.messages.push_back(std::move(turn));
  for (Fields& call : message.objects("tool_calls")) {
    call.word("type", {"function"});
    Fields function = call.object("function");
    conversation.add_call(call.required_text("id"), function);
  }
}

}  // namespace

HttpResponse chat_completions(const CallPtr& call, Writer& writer, const std::string& name) {
  Fields fields(call->body);
  Task task = read_task(fields, writer.default_sampling());
  read_choices(fields, task);
  task.request.max_tokens = fields.integer("max_completion_tokens", 1, INT32_MAX).value_or(task.request.max_tokens);
  task.scored = fields.flag("logprobs").value_or(false);
  task.request.top_scores = fields.integer("top_logprobs", 0, generate::Scores::kMostTop).value_or(0);
  if (task.request.top_scores > 0 && !task.scored) fields.refuse("top_logprobs", "needs logprobs to be true");
  Fields format = fields.object("response_format"), schema = format.object("json_schema");
  read_format(format, &schema, task);

  Conversation conversation = read_tools(fields, /*nested=*/true);
  read_effort(fields, "reasoning_effort", conversation);
  for (Fields& message : fields.objects("messages")) add_message(message, conversation);
  if (conversation.messages.empty()) fields.refuse("messages", "must have a message", "missing_required_parameter");
  fields.ignore({"prediction"});
  fields.only("modalities", Json::array({"text"}));
  fields.only("verbosity", "medium");
  const auto encoder = std::make_shared<ChatEncoder>(fields, task, name);
  fields.finish();
  return writer.chat(call, conversation, task, encoder);
}

}  // namespace weft::server
