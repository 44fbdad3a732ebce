// POST /v1/responses. Nothing is stored, so a request brings its whole conversation.
#include "server/chunks.h"
#include "server/endpoints.h"

namespace weft::server {
namespace {

using Kind = Delta::Kind;

class ResponseEncoder final : public Encoder {
 public:
  /// A response repeats its request's settings.
  ResponseEncoder(const Json& request, const Task& task, const std::string& model) : streams_(task.stream) {
    response_ = {{"id", new_id("resp_")},
                 {"object", "response"},
                 {"created_at", unix_time()},
                 {"status", "in_progress"},
                 {"model", model},
                 {"output", Json::array()},
                 {"error", nullptr},
                 {"incomplete_details", nullptr},
                 {"usage", nullptr},
                 {"store", false}};
    const Json defaults{{"instructions", nullptr},
                        {"max_output_tokens", nullptr},
                        {"metadata", Json::object()},
                        {"parallel_tool_calls", true},
                        {"reasoning", nullptr},
                        {"temperature", task.request.sampling.temperature},
                        {"text", {{"format", {{"type", "text"}}}}},
                        {"tool_choice", "auto"},
                        {"tools", Json::array()},
                        {"top_p", task.request.sampling.top_p},
                        {"truncation", "disabled"}};
    for (const auto& [key, value] : defaults.items())
      response_[key] = member(request, key).is_null() ? value : request[key];
  }

  void start(std::string& events) override {
    for (const char* type : {"response.created", "response.in_progress"}) send(type, {{"response", response_}}, events);
  }

  void add(Delta delta, std::string& events) override {
    if (delta.kind == Kind::kFinish) {
      cut_short_ = delta.text == "length";
      if (!open_) open_item({Kind::kText}, events);
      return close_item(cut_short_ ? "incomplete" : "completed", events);
    }
    if (delta.kind == Kind::kCall || (delta.kind != Kind::kArguments && delta.kind != open_)) {
      close_item("completed", events);
      open_item(delta, events);
    }
    if (delta.kind == Kind::kCall) return;
    text_ += delta.text;
    Json event{{"delta", delta.text}};
    if (delta.kind == Kind::kText) event["logprobs"] = Json::array();
    for (const ScoredToken& token : delta.scores) event["logprobs"].push_back(scores_.emplace_back(score_json(token)));
    send_for_item(content_type() + ".delta", std::move(event), events);
  }

  Json finish(const Usage& usage, std::string& events) override {
    const std::string status = cut_short_ ? "incomplete" : "completed";
    response_["status"] = status;
    if (cut_short_) response_["incomplete_details"] = {{"reason", "max_output_tokens"}};
    if (!cut_short_) response_["completed_at"] = unix_time();
    response_["usage"] = {{"input_tokens", usage.prompt},
                          {"input_tokens_details", {{"cached_tokens", usage.cached}, {"cache_write_tokens", 0}}},
                          {"output_tokens", usage.completion},
                          {"output_tokens_details", {{"reasoning_tokens", usage.reasoning}}},
                          {"total_tokens", usage.prompt + usage.completion}};
    send("response." + status, {{"response", response_}}, events);
    return response_;
  }

  void fail(const ApiError& error, std::string& events) override {
    response_["status"] = "failed";
    response_["error"] = {{"code", "server_error"}, {"message", error.what()}};
    send("response.failed", {{"response", response_}}, events);
  }

 private:
  void send(const std::string& type, const Json& fields, std::string& events) {
    if (!streams_) return;
    Json event{{"type", type}, {"sequence_number", sequence_number_++}};
    event.update(fields);
    events += "event: " + type + "\ndata: " + dump(event) + "\n\n";
  }

  void send_for_item(const std::string& type, Json fields, std::string& events) {
    fields["item_id"] = item_["id"];
    fields["output_index"] = response_["output"].size();
    if (open_ != Kind::kCall) fields["content_index"] = 0;
    send("response." + type, fields, events);
  }

  [[nodiscard]] std::string content_type() const {
    return open_ == Kind::kCall ? "function_call_arguments" : open_ == Kind::kText ? "output_text" : "reasoning_text";
  }

  [[nodiscard]] Json part() const {
    Json part{{"type", content_type()}, {"text", text_}};
    if (open_ == Kind::kText) part.update({{"annotations", Json::array()}, {"logprobs", scores_}});
    return part;
  }

  void open_item(const Delta& first, std::string& events) {
    open_ = first.kind;
    text_.clear();
    scores_ = Json::array();
    if (open_ == Kind::kCall) {
      item_ = {{"type", "function_call"},
               {"id", new_id("fc_")},
               {"call_id", new_id("call_")},
               {"name", first.text},
               {"arguments", ""}};
    } else if (open_ == Kind::kText) {
      item_ = {{"type", "message"}, {"id", new_id("msg_")}, {"role", "assistant"}, {"content", Json::array()}};
    } else {
      item_ = {{"type", "reasoning"}, {"id", new_id("rs_")}, {"summary", Json::array()}, {"content", Json::array()}};
    }
    item_["status"] = "in_progress";
    send("response.output_item.added", {{"output_index", response_["output"].size()}, {"item", item_}}, events);
    if (open_ != Kind::kCall) send_for_item("content_part.added", {{"part", part()}}, events);
  }

  void close_item(const char* status, std::string& events) {
    if (!open_) return;
    if (open_ == Kind::kCall) {
      item_["arguments"] = text_;
      send_for_item(content_type() + ".done", {{"name", item_["name"]}, {"arguments", text_}}, events);
    } else {
      Json done{{"text", text_}};
      if (open_ == Kind::kText) done["logprobs"] = scores_;
      item_["content"].push_back(part());
      send_for_item(content_type() + ".done", std::move(done), events);
      send_for_item("content_part.done", {{"part", part()}}, events);
    }
    item_["status"] = status;
    send("response.output_item.done", {{"output_index", response_["output"].size()}, {"item", item_}}, events);
    response_["output"].push_back(item_);
    open_.reset();
  }

  bool streams_, cut_short_ = false;
  int64_t sequence_number_ = 0;
  Json response_;
  std::optional<Kind> open_;  // The kind of the item that is being written. The rest are that item's.
  Json item_, scores_;
  std::string text_;
};

void read_input(Fields& fields, Conversation& conversation) {
  Json& messages = conversation.messages;
  if (!fields.any("input").is_array())
    return messages.push_back({{"role", "user"}, {"content", fields.required_text("input")}});
  std::string reasoning;  // For the assistant's next turn.
  for (Fields& item : fields.objects("input")) {
    const std::string type = item.word("type", {"message", "function_call", "function_call_output", "reasoning"});
    if (type == "reasoning") {
      reasoning = read_content(item, "content");
      continue;
    }
    if (type == "function_call") {
      conversation.add_call(item.required_text("call_id"), item);
    } else if (type == "function_call_output") {
      conversation.add_result(item.required_text("call_id"), read_content(item, "output"));
    } else {
      std::ignore = item.required_text("role");
      const std::string role = item.word("role", {"user", "assistant", "system", "developer"});
      messages.push_back({{"role", role == "developer" ? "system" : role}, {"content", read_content(item, "content")}});
    }
    if (!reasoning.empty() && messages.back()["role"] == "assistant") messages.back()["reasoning_content"] = reasoning;
    reasoning.clear();
  }
}

}  // namespace

HttpResponse responses(const CallPtr& call, Writer& writer, const std::string& name) {
  Fields fields(call->body);
  for (const char* key : {"previous_response_id", "conversation"}) {
    if (!fields.any(key).is_null())
      fields.refuse(key, "is not supported: weft stores nothing, so send the whole conversation as input",
                    "unsupported_parameter");
  }
  Task task = read_task(fields, writer.default_sampling());
  task.request.max_tokens = fields.integer("max_output_tokens", 1, INT32_MAX).value_or(0);
  task.request.top_scores = fields.integer("top_logprobs", 0, generate::Scores::kMostTop).value_or(0);
  task.scored =
      task.request.top_scores > 0 || std::ranges::count(fields.texts("include"), "message.output_text.logprobs") > 0;
  Fields text = fields.object("text");
  read_format(text.object("format"), nullptr, task);
  text.only("verbosity", "medium");
  text.finish();

  Conversation conversation = read_tools(fields, /*nested=*/false);
  Fields reasoning = fields.object("reasoning");
  read_effort(reasoning, "effort", conversation);
  reasoning.ignore({"summary", "generate_summary"});  // The reasoning comes whole.
  reasoning.finish();
  if (const auto instructions = fields.text("instructions"))
    conversation.messages.push_back({{"role", "system"}, {"content", *instructions}});
  read_input(fields, conversation);
  fields.ignore({"stream_options", "max_tool_calls"});  // The latter is for built-in tools.
  fields.only("background", false);
  fields.only("truncation", "disabled");
  fields.finish();
  return writer.chat(call, conversation, task, std::make_shared<ResponseEncoder>(call->body, task, name));
}

}  // namespace weft::server
