// Replies in each family's syntax, token by token, with no model.
#include "server/reply_reader.h"

#include <gmock/gmock.h>

#include <cstring>
#include <random>

#include "server/call_grammar.h"
#include "text/sample_vocabularies.h"

namespace weft::server {
namespace {

using namespace text::testing;
using Thinking = ReplyRules::Thinking;
using Calls = std::vector<std::pair<std::string, nlohmann::json>>;

constexpr int32_t kRows = 320;

const text::Codec& codec() {
  static const text::Codec codec = [] {
    nlohmann::json metadata = byte_level_metadata();
    const auto add = [&](int type, std::initializer_list<const char*> tokens) {
      for (const char* token : tokens) {
        metadata["tokenizer.ggml.tokens"].push_back(token);
        metadata["tokenizer.ggml.token_type"].push_back(type);
      }
    };
    add(kUserDefined, {"<tool_call>", "</tool_call>", "<think>", "</think>", "\n\n", "\"}"});
    add(kControl, {"<|python_tag|>", "[TOOL_CALLS]", "[ARGS]", "[CALL_ID]", "<|tool_call>", "<tool_call|>", "<|\"|>",
                   "<|channel>", "<channel|>"});
    return codec_of(metadata);
  }();
  return codec;
}

std::vector<Tool> tools() {
  const Json list = Json::parse(R"([
    {"name": "get"},
    {"name": "get_weather", "parameters": {"required": ["city"], "$defs": {"unit": {"enum": ["c", "f"]}}, "properties": {
      "city": {"type": "string"},
      "days": {"type": "integer", "minimum": 1, "maximum": 9},
      "spots": {"type": "array", "maxItems": 2, "items": {"type": "object", "additionalProperties": false,
                "properties": {"wet": {"anyOf": [{"type": "boolean"}, {"type": "null"}]}}}},
      "unit": {"$ref": "#/$defs/unit"}}}}])");
  std::vector<Tool> tools;
  for (const Json& tool : list) tools.emplace_back(Fields(tool));
  return tools;
}

struct Scene {
  std::string chat_template;
  bool has_tools = true, must_call = false;
  Thinking thinking = Thinking::kNever;
  std::optional<Grammar> grammar;
  std::vector<std::string> stop;
};

std::shared_ptr<ReplyRules> rules_for(const Scene& scene) {
  const Dialect dialect(scene.chat_template);
  auto rules = std::make_shared<ReplyRules>(dialect.showing_markers(codec().tokenizer), dialect, codec().stop_tokens,
                                            scene.stop);
  const text::GrammarCompiler compiler(rules->tokenizer, kRows, codec().stop_tokens);
  rules->thinking = scene.thinking;
  rules->must_call = scene.must_call;
  if (scene.grammar) rules->answer = compiler.compile(*scene.grammar);
  if (scene.has_tools) rules->tools = tools();
  if (scene.has_tools) rules->calls = compiler.compile(call_grammar(dialect.calls, rules->tools, /*parallel=*/true));
  return rules;
}

Ids allowed(ReplyReader& reader) {
  std::vector<uint32_t> mask(kRows / 32);
  reader.allow(mask);
  Ids ids;
  for (int32_t id = 0; id < kRows; ++id) {
    if ((mask[id / 32] >> id % 32 & 1) != 0) ids.push_back(id);
  }
  return ids;
}

struct Result {
  explicit Result(const std::vector<Delta>& deltas) {
    std::vector<std::pair<std::string, std::string>> texts;
    for (const Delta& delta : deltas) {
      if (delta.kind == Delta::Kind::kText) text += delta.text;
      if (delta.kind == Delta::Kind::kReasoning) reasoning += delta.text;
      if (delta.kind == Delta::Kind::kCall) texts.emplace_back(delta.text, "");
      if (delta.kind == Delta::Kind::kArguments) texts.back().second += delta.text;
      if (delta.kind == Delta::Kind::kFinish) reason = delta.text;
    }
    for (const auto& [name, arguments] : texts) calls.emplace_back(name, nlohmann::json::parse(arguments));
  }

  std::string reasoning, text, reason;
  Calls calls;
};

/// Nothing if the masks forbid the reply, or its end.
std::optional<Result> read(const Scene& scene, const std::string& reply, bool letter_by_letter = false) {
  ReplyReader reader(rules_for(scene));
  Ids ids = letter_by_letter ? Ids() : codec().tokenizer.encode(reply);
  for (const unsigned char letter : letter_by_letter ? reply : "") ids.push_back(letter);
  ids.push_back(kEos);
  std::vector<Delta> deltas;
  for (const int32_t id : ids) {
    if (std::ranges::count(allowed(reader), id) == 0) return std::nullopt;
    if (id == kEos || !reader.push(id, {}, deltas)) break;
  }
  reader.finish(/*out_of_tokens=*/false, deltas);
  return Result(deltas);
}

struct Family {
  std::string name, chat_template;  // The latter has only what tells the families apart.
  std::string calls;                // To get_weather, and then to get unless the family makes one call a turn.
};

const Family kFamilies[] = {
    {"qwen3", "<tool_call> tool_calls",
     "<tool_call>\n"
     R"({"name": "get_weather", "arguments": {"city": "Zü\"r}ich\n", "days": 3, "spots": [{"wet": true}, {}], "unit": "c"}})"
     "\n</tool_call>\n<tool_call>\n{\"name\": \"get\", \"arguments\": {}}\n</tool_call>"},
    {"qwen35", "<tool_call> <parameter=",
     "<tool_call>\n<function=get_weather>\n<parameter=city>\nZü\"r}ich\n\n</parameter>\n<parameter=days>\n3\n</"
     "parameter>\n"
     "<parameter=spots>\n[{\"wet\": true}, "
     "{}]\n</parameter>\n<parameter=unit>\nc\n</parameter>\n</function>\n</tool_call>\n"
     "<tool_call>\n<function=get>\n</function>\n</tool_call>"},
    {"llama", "<|start_header_id|>ipython",
     R"(<|python_tag|>{"name": "get_weather", "parameters": )"
     R"({"city": "Zü\"r}ich\n", "days": 3, "spots": [{"wet": true}, {}], "unit": "c"}})"},
    {"nemo", "[TOOL_CALLS]",
     R"([TOOL_CALLS][{"name": "get_weather", "arguments": {"city": "Zü\"r}ich\n", "days": 3, )"
     R"("spots": [{"wet": true}, {}], "unit": "c"}, "id": "abcDEF123"}, {"name": "get", "arguments": {}}])"},
    {"mistral", "[TOOL_CALLS] [ARGS]",
     R"([TOOL_CALLS]get_weather[ARGS]{"city": "Zü\"r}ich\n", "days": 3, "spots": [{"wet": true}, {}], "unit": "c"})"
     R"([TOOL_CALLS]get[CALL_ID]abcDEF123[ARGS]{})"},
    {"gemma4", "<|tool_call>",
     "<|tool_call>call:get_weather{city:<|\"|>Zü\"r}ich\n<|\"|>,days:3,spots:[{wet:true},{}],unit:<|\"|>c<|\"|>}<tool_"
     "call|>"
     "<|tool_call>call:get{}<tool_call|>"},
};

class Syntax : public ::testing::TestWithParam<Family> {};

TEST_P(Syntax, ReadsCallsHoweverTheyAreCut) {
  const Family& family = GetParam();
  const bool llama = family.name == "llama";
  Calls expected{
      {"get_weather",
       nlohmann::json::parse(R"({"city": "Zü\"r}ich\n", "days": 3, "spots": [{"wet": true}, {}], "unit": "c"})")}};
  if (!llama) expected.emplace_back("get", nlohmann::json::object());
  for (const bool letter_by_letter : {false, true}) {
    for (const bool must_call : {false, true}) {
      const std::string preamble = llama || must_call ? "" : "Let me <see>.";
      const auto result = read({family.chat_template, true, must_call},
                               preamble + (must_call ? "" : "\n") + family.calls, letter_by_letter);
      ASSERT_TRUE(result);
      EXPECT_EQ(result->calls, expected);
      EXPECT_EQ(result->text, preamble);
      EXPECT_EQ(result->reason, "tool_calls");
    }
  }
}

TEST_P(Syntax, ForbidsWhatTheToolsDoNotTake) {
  const Family& family = GetParam();
  for (const auto& [from, to] : {std::pair("3", "0"), {"city", "town"}, {"true", "1"}, {"get_weather", "get_wealth"}}) {
    std::string calls = family.calls;
    EXPECT_FALSE(read({family.chat_template, true, true}, calls.replace(calls.find(from), std::strlen(from), to)))
        << to;
  }
  EXPECT_FALSE(read({family.chat_template}, family.calls.substr(0, 50)));
  EXPECT_FALSE(read({family.chat_template, true, true}, "Hello"));
}

TEST_P(Syntax, LeavesOtherTextAsItIs) {
  for (const std::string text : {" a <tool \n", R"({"name": "Ann"})", "[TOOL", ""}) {
    const auto result = read({GetParam().chat_template}, text);
    ASSERT_TRUE(result);
    EXPECT_EQ(result->text, text);
    EXPECT_EQ(result->reason, "stop");
  }
}

TEST_P(Syntax, AnyWalkThroughTheMasksGivesValidCalls) {
  const auto rules = rules_for({GetParam().chat_template, true, true});
  std::mt19937 random(1);
  for (int walk = 0; walk < 20; ++walk) {
    ReplyReader reader(rules);
    std::vector<Delta> deltas;
    for (Ids ids = allowed(reader); std::ranges::count(ids, kEos) == 0; ids = allowed(reader)) {
      ASSERT_FALSE(ids.empty());
      reader.push(ids[random() % ids.size()], {}, deltas);
      // Bare text does not end by chance.
      if (GetParam().name != "qwen35" || ids.size() < 150 || random() % 4 != 0 || allowed(reader).size() < 150)
        continue;
      for (const char letter : kParameterEnd) reader.push(letter, {}, deltas);
    }
    reader.finish(/*out_of_tokens=*/false, deltas);
    const Result result(deltas);
    ASSERT_FALSE(result.calls.empty());
    for (const auto& [name, arguments] : result.calls) {
      if (name == "get") {
        EXPECT_EQ(arguments, nlohmann::json::object());
        continue;
      }
      EXPECT_TRUE(arguments.at("city").is_string());
      EXPECT_THAT(arguments.value("days", 1), ::testing::AllOf(::testing::Ge(1), ::testing::Le(9)));
      EXPECT_THAT(arguments.value("unit", "c"), ::testing::AnyOf("c", "f"));
      EXPECT_LE(arguments.value("spots", nlohmann::json::array()).size(), 2);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Syntax, ::testing::ValuesIn(kFamilies), [](const auto& info) { return info.param.name; });

TEST(Reasoning, IsKeptApartFromTheAnswer) {
  const std::tuple<std::string, Thinking, std::string> replies[] = {
      {"<think>", Thinking::kMayStart, "<think>\na <tool_call> STOP\nb\n</think>\n\nc </think>STOP d"},
      {"<think>", Thinking::kStarted, "a <tool_call> STOP\nb\n</think>\n\nc </think>STOP d"},
      {"<|channel>", Thinking::kMayStart, "<|channel>thought\na <tool_call> STOP\nb<channel|>c </think>STOP d"}};
  for (const auto& [chat_template, thinking, reply] : replies) {
    for (const bool letter_by_letter : {false, true}) {
      const auto result =
          read({.chat_template = chat_template, .thinking = thinking, .stop = {"STOP"}}, reply, letter_by_letter);
      ASSERT_TRUE(result);
      EXPECT_EQ(result->reasoning, "a <tool_call> STOP\nb");
      EXPECT_EQ(result->text, "c </think>");
    }
  }
  EXPECT_EQ(read({.chat_template = "<think>", .thinking = Thinking::kMayStart}, " <thin")->text, " <thin");
}

TEST(Reasoning, AGrammarHoldsOnlyTheAnswer) {
  const Scene scene{"<think>", false, false, Thinking::kMayStart, Grammar{Grammar::Kind::kRegex, "[0-9]+"}};
  const auto result = read(scene, "<think>\nwhy\n</think>\n\n12");
  ASSERT_TRUE(result);
  EXPECT_EQ(result->reasoning, "why");
  EXPECT_EQ(result->text, "12");
  EXPECT_TRUE(read(scene, "12"));
  for (const char* reply : {"why", "<think>why", "<think>why</think>x", "1<think>"})
    EXPECT_FALSE(read(scene, reply)) << reply;
}

TEST(Tools, BesideASchemaEitherMayFollow) {
  for (const Family& family : kFamilies) {
    const Scene scene{.chat_template = family.chat_template, .grammar = Grammar{.source = R"({"type": "object"})"}};
    const std::string answer = R"({"name": "<tool_call>[TOOL_CALLS]"})";
    EXPECT_EQ(read(scene, answer).value().text, answer);
    EXPECT_EQ(read(scene, family.calls).value().reason, "tool_calls");
    EXPECT_FALSE(read(scene, "Hello"));
  }
}

}  // namespace
}  // namespace weft::server
