#include "server/task.h"

#include <charconv>

#include "base/fail.h"

namespace weft::server {
namespace {

constexpr size_t kMostStops = 32, kMostStopBytes = 1024, kMostTools = 128;

void set_grammar(Task& task, Grammar::Kind kind, std::string source) {
  if (task.grammar) fail("a reply can follow only one of a JSON format, a regex and a grammar");
  task.grammar = {kind, std::move(source)};
}

Sampling read_sampling(Fields& fields, Sampling sampling) {
  const auto read = [&](const char* key, float& value, double least, double most) {
    value = static_cast<float>(fields.number(key, least, most).value_or(value));
  };
  read("temperature", sampling.temperature, 0, 2);
  if (sampling.temperature == 0) sampling = {};  // The model's own penalty goes too.
  read("top_p", sampling.top_p, 0, 1);
  read("min_p", sampling.min_p, 0, 1);
  read("presence_penalty", sampling.presence_penalty, -2, 2);
  read("frequency_penalty", sampling.frequency_penalty, -2, 2);
  for (const char* key : {"repetition_penalty", "repeat_penalty"}) read(key, sampling.repeat_penalty, 0.01, 100);
  sampling.top_k = std::max<int>(fields.integer("top_k", -1, INT32_MAX).value_or(sampling.top_k), 0);
  const Json& seed = fields.any("seed");
  if (!seed.is_null() && !seed.is_number_integer()) fields.refuse("seed", "must be an integer");
  if (!seed.is_null()) sampling.seed = seed.get<uint64_t>();
  return sampling;
}

Fields function_of(Fields tool, bool nested) {
  tool.word("type", {"function"});
  return nested ? tool.object("function") : tool;
}

void read_tool_choice(Fields& fields, bool nested, Conversation& conversation) {
  const auto allow = [&](const Fields& tool) {
    const std::string name = function_of(tool, nested).required_text("name");
    const auto found = std::ranges::find(conversation.tools, name, &Tool::name);
    if (found == conversation.tools.end())
      fields.refuse("tool_choice", fmt::format("names {:.100}, which is not among the tools", name));
    conversation.callable.push_back(*found);
  };
  if (!fields.any("tool_choice").is_object()) {
    const std::string mode = fields.word("tool_choice", {"auto", "none", "required"});
    if (mode == "none") conversation.tools.clear();
    conversation.callable = conversation.tools;
    conversation.must_call = mode == "required";
  } else if (Fields choice = fields.object("tool_choice");
             choice.word("type", {"function", "allowed_tools"}) == "function") {
    allow(choice);
    conversation.must_call = true;
    conversation.parallel_calls = false;
  } else {
    Fields allowed = nested ? choice.object("allowed_tools") : choice;
    std::ranges::for_each(allowed.objects("tools"), allow);
    conversation.must_call = allowed.word("mode", {"auto", "required"}) == "required";
  }
  if (conversation.must_call && conversation.callable.empty()) fields.refuse("tool_choice", "needs a tool to call");
}

}  // namespace

void Conversation::add_call(const std::string& id, Fields& function) {
  const std::string text = function.text("arguments").value_or("");
  const Json arguments = text.empty() ? Json::object() : parse_json(text, "the text of a tool call's arguments");
  if (!arguments.is_object()) function.refuse("arguments", "must be the text of a JSON object");
  if (messages.empty() || messages.back()["role"] != "assistant")
    messages.push_back({{"role", "assistant"}, {"content", ""}});
  messages.back()["tool_calls"].push_back(
      {{"id", id},
       {"type", "function"},
       {"function", {{"name", function.required_text("name")}, {"arguments", arguments}}}});
}

void Conversation::add_result(const std::string& id, const std::string& content) {
  Json result{{"role", "tool"}, {"content", content}, {"tool_call_id", id}};
  size_t end = messages.size();  // Of the turn that made the calls.
  while (end > 0 && messages[end - 1]["role"] == "tool") --end;
  if (end > 0) {
    for (const Json& call : member(messages[end - 1], "tool_calls")) {
      if (call["id"] == id) result["name"] = call["function"]["name"];
    }
  }
  messages.push_back(std::move(result));
}

Task read_task(Fields& fields, Sampling defaults) {
  fields.ignore({"model", "user", "metadata", "store", "service_tier", "safety_identifier", "prompt_cache_key",
                 "prompt_cache_options", "prompt_cache_retention", "cache_prompt"});
  Task task{.request = {.sampling = read_sampling(fields, defaults)},
            .stream = fields.flag("stream").value_or(false),
            .ignore_eos = fields.flag("ignore_eos").value_or(false)};
  if (const auto regex = fields.text("regex")) set_grammar(task, Grammar::Kind::kRegex, *regex);
  if (const auto lark = fields.text("grammar")) set_grammar(task, Grammar::Kind::kLark, *lark);
  return task;
}

void read_choices(Fields& fields, Task& task) {
  task.choices = fields.integer("n", 1, kMostChoices).value_or(1);
  task.request.max_tokens =
      std::max<int64_t>(fields.integer("max_tokens", -1, INT32_MAX).value_or(task.request.max_tokens), 0);
  if (fields.any("max_tokens") == 0) fields.refuse("max_tokens", "must be at least 1");
  task.stop = fields.texts("stop");
  std::erase(task.stop, "");
  if (task.stop.size() > kMostStops ||
      std::ranges::any_of(task.stop, [](const auto& stop) { return stop.size() > kMostStopBytes; }))
    fields.refuse("stop", fmt::format("may have {} strings of {} bytes", kMostStops, kMostStopBytes));
  Fields biases = fields.object("logit_bias");
  for (const auto& [key, value] : biases.whole().items()) {
    int32_t id = -1;
    const char* end = key.data() + key.size();
    if (std::from_chars(key.data(), end, id).ptr != end || id < 0) biases.refuse(key, "is not a token id");
    task.request.logit_bias.emplace_back(id, biases.number(key, -100, 100).value_or(0));
  }
}

void read_format(Fields format, Fields* schema, Task& task) {
  const std::string type = format.word("type", {"text", "json_object", "json_schema"});
  if (type == "text") return;
  const Json& given = (type == "json_schema" && schema != nullptr ? *schema : format).any("schema");
  if (type == "json_schema" && given.is_null() && (schema == nullptr || schema->any("name").is_null()))
    format.refuse(schema != nullptr ? "json_schema.schema" : "schema", "is required");
  set_grammar(task, Grammar::Kind::kJsonSchema, given.is_null() ? R"({"type": "object"})" : dump(given));
}

Conversation read_tools(Fields& fields, bool nested) {
  Conversation conversation{.parallel_calls = fields.flag("parallel_tool_calls").value_or(true)};
  conversation.variables = fields.object("chat_template_kwargs").whole();
  for (const Fields& entry : fields.objects("tools")) {
    Tool tool(function_of(entry, nested));
    if (conversation.tools.size() == kMostTools)
      fields.refuse("tools", fmt::format("may have {} functions", kMostTools));
    if (std::ranges::count(conversation.tools, tool.name, &Tool::name) > 0)
      fields.refuse("tools", "has two functions named " + tool.name);
    conversation.tools.push_back(std::move(tool));
  }
  read_tool_choice(fields, nested, conversation);
  return conversation;
}

void read_effort(Fields& fields, std::string_view key, Conversation& conversation) {
  if (fields.any(key).is_null()) return;
  const std::string effort = fields.word(key, {"none", "minimal", "low", "medium", "high", "xhigh", "max"});
  conversation.wants_reasoning = effort != "none" && effort != "minimal";
  conversation.variables.emplace("enable_thinking", conversation.wants_reasoning);
  conversation.variables.emplace("reasoning_effort", effort);
}

std::string read_content(Fields& message, std::string_view key) {
  if (!message.any(key).is_array()) return message.text(key).value_or("");
  std::string content;
  for (Fields& part : message.objects(key)) {
    const std::string type = part.word("type", {"text", "input_text", "output_text", "reasoning_text", "refusal"});
    content += (content.empty() ? "" : "\n") + part.required_text(type == "refusal" ? type : "text");
  }
  return content;
}

}  // namespace weft::server
