#include "server/dialect.h"

#include <fmt/format.h>

namespace weft::server {
namespace {

constexpr std::string_view kCallMarkers[] = {"<tool_call>",  "</tool_call>", "<|python_tag|>",
                                             "[TOOL_CALLS]", "[CALL_ID]",    "[ARGS]",
                                             "<|tool_call>", "<tool_call|>", kGemmaQuote};

class ShowingTokenizer final : public text::Tokenizer::Engine {
 public:
  ShowingTokenizer(text::Tokenizer inner, std::set<int32_t> shown)
      : inner_(std::move(inner)), shown_(std::move(shown)) {}

  std::string bytes(int32_t id, bool opens_text) const override {
    return shown_.contains(id) ? inner_.spelling(id) : inner_.bytes(id, opens_text);
  }
  std::vector<int32_t> encode(std::string_view text, text::EncodeOptions options) const override {
    return inner_.encode(text, options);
  }
  std::string spelling(int32_t id) const override { return inner_.spelling(id); }
  std::optional<int32_t> find(std::string_view spelling) const override { return inner_.find(spelling); }

 private:
  text::Tokenizer inner_;
  std::set<int32_t> shown_;
};

std::string paragraphs(const std::string& first, const std::string& second) {
  return first + (first.empty() || second.empty() ? "" : "\n\n") + second;
}

/// Mistral's templates take only ids of nine letters and digits.
void shorten_id(Json& id) {
  id = fmt::format("{:09x}", std::hash<std::string>()(id.get<std::string>()) % (uint64_t{1} << 36));
}

std::string describe(std::span<const Tool> tools) {
  std::string text = "You can call these functions:\n";
  for (const Tool& tool : tools) text += dump(tool.declaration()["function"]) + "\n";
  return text +
         "\nTo call one, write this, and its result will follow:\n"
         "<tool_call>\n{\"name\": \"NAME\", \"arguments\": {\"PARAMETER\": VALUE}}\n</tool_call>";
}

/// Calls become the assistant's text, and their results the user's.
Json with_calls_as_text(const Json& messages) {
  Json plain = Json::array();
  bool after_result = false;
  for (const Json& message : messages) {
    const bool result = message["role"] == "tool";
    std::string content = message["content"];
    if (result) content = fmt::format("<tool_response>\n{}\n</tool_response>", content);
    for (const Json& call : member(message, "tool_calls")) {
      content +=
          fmt::format("{}<tool_call>\n{{\"name\": {}, \"arguments\": {}}}\n</tool_call>", content.empty() ? "" : "\n",
                      dump(call["function"]["name"]), dump(call["function"]["arguments"]));
    }
    if (after_result && (result || message["role"] == "user")) {
      plain.back()["content"] = paragraphs(plain.back()["content"], content);
    } else {
      Json& turn = plain.emplace_back(message);
      turn.erase("tool_calls");
      turn["content"] = content;
      if (result) turn["role"] = "user";
    }
    after_result = result;
  }
  return plain;
}

}  // namespace

std::vector<std::string> call_openers(CallSyntax syntax, const Tool& tool) {
  if (syntax == CallSyntax::kTaggedJson || syntax == CallSyntax::kTaggedText) return {"<tool_call>"};
  if (syntax == CallSyntax::kGemma) return {"<|tool_call>"};
  if (syntax != CallSyntax::kLlama) return {"[TOOL_CALLS]"};
  std::vector<std::string> openers;
  for (const char* tag : {"", "<|python_tag|>"}) {
    for (const char* type : {"", R"("type": "function", )"})
      openers.push_back(fmt::format(R"({}{{{}"name": "{}")", tag, type, tool.name));
  }
  return openers;
}

Dialect::Dialect(std::string_view chat_template) {
  const auto has = [&](std::string_view text) { return chat_template.find(text) != std::string::npos; };
  if (has("<|tool_call>")) {
    calls = CallSyntax::kGemma;
  } else if (has("[TOOL_CALLS]")) {
    calls = has("[ARGS]") ? CallSyntax::kMistral : CallSyntax::kMistralList;
  } else if (has("<tool_call>") && has("<parameter=")) {
    calls = CallSyntax::kTaggedText;
  } else if (has("<|start_header_id|>") && has("ipython")) {
    calls = CallSyntax::kLlama;
  } else {
    knows_tools = has("<tool_call>") && has("tool_calls");
  }
  knows_system = !has("System role not supported");
  constexpr std::string_view kThoughts[][3] = {
      {"<think>", "</think>", ""}, {"[THINK]", "[/THINK]", ""}, {"<|channel>", "<channel|>", "thought"}};
  for (const auto& [open, close, label] : kThoughts) {
    if (has(open) || has(close)) std::tie(think_open, think_close, think_label) = std::tie(open, close, label);
  }
}

text::Tokenizer Dialect::showing_markers(const text::Tokenizer& tokenizer) const {
  std::set<int32_t> shown;
  const auto show = [&](std::string_view marker) {
    if (const auto id = marker.empty() ? std::nullopt : tokenizer.find(marker)) shown.insert(*id);
  };
  std::ranges::for_each(kCallMarkers, show);
  show(think_open);
  show(think_close);
  return text::Tokenizer(std::make_shared<ShowingTokenizer>(tokenizer, shown));
}

Json Dialect::adapt(Json messages, std::span<const Tool> tools) const {
  if (calls == CallSyntax::kMistral || calls == CallSyntax::kMistralList) {
    for (Json& message : messages) {
      if (message.contains("tool_call_id")) shorten_id(message["tool_call_id"]);
      if (!message.contains("tool_calls")) continue;
      for (Json& call : message["tool_calls"]) shorten_id(call["id"]);
    }
  }
  if (!knows_tools) {
    messages = with_calls_as_text(messages);
    if (!tools.empty()) messages.insert(messages.begin(), Json{{"role", "system"}, {"content", describe(tools)}});
  }
  // Templates take one system message, or none.
  while (messages.size() > 1 && messages[0]["role"] == "system" && (messages[1]["role"] == "system" || !knows_system)) {
    messages[1]["content"] = paragraphs(messages[0]["content"], messages[1]["content"]);
    messages.erase(0);
  }
  return messages;
}

}  // namespace weft::server
