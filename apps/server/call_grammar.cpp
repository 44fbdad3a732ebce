#include "server/call_grammar.h"

#include <fmt/ranges.h>

#include <map>

#include "base/fail.h"
#include "text/grammar.h"

namespace weft::server {
namespace {

std::string literal(std::string_view text) { return dump(text); }

std::string any_of(const std::vector<std::string>& options) { return fmt::format("({})", fmt::join(options, " | ")); }

bool is_required(const Json& object, const std::string& key) {
  const Json& required = member(object, "required");
  return std::ranges::any_of(required, [&](const Json& name) { return name == key; });
}

/// The values that a schema lists. Empty if it does not list them.
Json listed_values(const Json& schema) {
  if (schema.contains("const")) return Json::array({schema["const"]});
  return member(schema, "enum").is_array() ? schema["enum"] : Json::array();
}

/// A grammar in Lark, written one rule at a time.
class Rules {
 public:
  [[nodiscard]] std::string new_name() { return fmt::format("r{}", count_++); }

  void define(std::string_view head, std::string_view body) {
    source += fmt::format("{}: {}\n", head, body);
    if (source.size() > text::GrammarCompiler::kMostSourceBytes)
      fail("the tools need a grammar of more than {} bytes", text::GrammarCompiler::kMostSourceBytes);
  }

  [[nodiscard]] std::string add(std::string_view body) {
    const std::string name = new_name();
    define(name, body);
    return name;
  }

  /// JSON on one line, which fits a part of the tool's parameters.
  [[nodiscard]] std::string json(const Tool& tool, Json schema) {
    if (!schema.is_object()) schema = Json::object();
    for (const char* definitions : {"$defs", "definitions"}) {
      if (tool.parameters.contains(definitions) && dump(schema).find("$ref") != std::string::npos)
        schema.emplace(definitions, Json(tool.parameters[definitions]));
    }
    schema["x-guidance"] = {{"whitespace_flexible", false},
                            {"item_separator", ", ?"},
                            {"key_separator", ": ?"},
                            {"lenient", !tool.strict},
                            {"coerce_one_of", !tool.strict}};
    return add("%json " + dump(schema));
  }

  std::string source;

 private:
  int count_ = 0;
};

/// Where a value is not written as JSON, only its structure is enforced.
void check_enforceable(const Tool& tool, const Json& schema) {
  for (const char* keyword : {"pattern", "format", "minLength", "maxLength", "allOf", "not", "if", "prefixItems",
                              "uniqueItems", "contains", "patternProperties", "minProperties", "maxProperties"}) {
    if (tool.strict && schema.contains(keyword))
      fail("the strict tool {} uses {}, which cannot be enforced in the way this model writes calls", tool.name,
           keyword);
  }
}

std::string json_arguments(Rules& rules, const Tool& tool) {
  Json schema = tool.parameters;
  if (schema.contains("properties")) schema.emplace("additionalProperties", false);
  return rules.json(tool, schema);
}

/// Strings are bare, and other values are JSON.
std::string tagged_arguments(Rules& rules, const Tool& tool) {
  const Json& object = tool.resolve(tool.parameters);
  check_enforceable(tool, object);
  std::string arguments;
  for (const auto& [key, part] : member(object, "properties").items()) {
    const std::set<std::string> types = tool.types_of(part);
    std::string value = "bare_text";
    if (types.empty() || types.contains("string")) {
      check_enforceable(tool, tool.resolve(part));
      std::vector<std::string> options;
      for (const Json& option : listed_values(tool.resolve(part)))
        options.push_back(
            literal((option.is_string() ? option.get<std::string>() : dump(option)).append(kParameterEnd)));
      if (!options.empty()) value = any_of(options);
    } else {
      value = rules.json(tool, part) + " " + literal(kParameterEnd);
    }
    arguments +=
        fmt::format("({} {}){} ", literal("<parameter=" + key + ">\n"), value, is_required(object, key) ? "" : "?");
  }
  return arguments;
}

/// Gemma's values are like JSON's, with bare keys in sorted order, and strings between two of a marker.
class GemmaValues {
 public:
  GemmaValues(Rules& rules, const Tool& tool) : rules_(rules), tool_(tool) {}

  std::string rule_for(const Json& part) {
    constexpr int kMostDepth = 200;
    const Json& schema = tool_.resolve(part);
    const auto [entry, is_new] = names_.try_emplace(&schema, rules_.new_name());
    if (++depth_ > kMostDepth) fail("the parameters of the tool {} are nested too deeply", tool_.name);
    if (is_new) rules_.define(entry->second, any_of(options(schema)));
    --depth_;
    return entry->second;
  }

 private:
  static std::string spell(const Json& value) {
    if (value.is_string()) return fmt::format("{0}{1}{0}", kGemmaQuote, value.get<std::string>());
    if (!value.is_structured()) return dump(value);
    std::vector<std::string> items;
    for (const auto& [key, item] : value.items()) items.push_back((value.is_object() ? key + ":" : "") + spell(item));
    return value.is_object() ? fmt::format("{{{}}}", fmt::join(items, ","))
                             : fmt::format("[{}]", fmt::join(items, ","));
  }

  std::vector<std::string> options(const Json& schema) {
    check_enforceable(tool_, schema);
    std::vector<std::string> options;
    for (const Json& value : listed_values(schema)) options.push_back(literal(spell(value)));
    if (!options.empty()) return options;
    if (!schema.contains("type")) {
      for (const char* keyword : {"anyOf", "oneOf"}) {
        for (const Json& option : member(schema, keyword)) options.push_back(rule_for(option));
      }
    }
    for (const Json& type : member(schema, "type")) {
      Json narrowed = schema;
      narrowed["type"] = type;
      options.push_back(type == "string"   ? "gemma_text"
                        : type == "object" ? object(schema)
                        : type == "array"  ? array(schema)
                                           : rules_.json(tool_, narrowed));
    }
    return options.empty() ? std::vector<std::string>{"gemma_any"} : options;
  }

  std::string array(const Json& schema) {
    const auto bound = [&](const char* keyword, uint64_t absent) {
      return member(schema, keyword).is_number_unsigned() ? schema[keyword].get<uint64_t>() : absent;
    };
    const uint64_t least = bound("minItems", 0), most = bound("maxItems", UINT64_MAX);
    if (most == 0) return literal("[]");
    const std::string more =
        fmt::format("{{{},{}}}", least > 0 ? least - 1 : 0, most < UINT64_MAX ? std::to_string(most - 1) : "");
    const std::string item = rule_for(member(schema, "items"));
    return fmt::format(R"("[" ({0} {1}){2} "]")", item, most == 1 ? "" : fmt::format(R"(("," {}){})", item, more),
                       least > 0 ? "" : "?");
  }

  std::string object(const Json& schema) {
    if (!member(schema, "properties").is_object()) {
      return fmt::format(R"("{{" (GEMMA_KEY {0} ("," GEMMA_KEY {0})*)? "}}")",
                         rule_for(member(schema, "additionalProperties")));
    }
    std::map<std::string, const Json*, std::greater<>> backwards;
    for (const auto& [key, part] : schema["properties"].items()) backwards[key] = &part;
    // The members from here to the end: when none came before them, and when some did.
    std::string first = literal("}"), later = first;
    for (const auto& [key, part] : backwards) {
      if (key.empty() || key.find_first_of(":}<") != std::string::npos)
        fail("this model cannot write the parameter {:?} of the tool {}", key, tool_.name);
      const std::string rest = fmt::format("{} {}", rule_for(*part), later);
      const bool optional = !is_required(schema, key);
      const auto member_rule = [&](const std::string& label, const std::string& without) {
        return rules_.add(fmt::format("{} {}{}", literal(label), rest, optional ? " | " + without : ""));
      };
      first = member_rule(fmt::format("{}:", key), first);
      later = member_rule(fmt::format(",{}:", key), later);
    }
    return literal("{") + " " + first;
  }

  Rules& rules_;
  const Tool& tool_;
  std::map<const Json*, std::string> names_;
  int depth_ = 0;
};

/// A tool's name and arguments.
std::string call_to(Rules& rules, CallSyntax syntax, const Tool& tool) {
  const auto head = [&](std::string_view text) { return literal(fmt::format(fmt::runtime(text), tool.name)) + " "; };
  switch (syntax) {
    case CallSyntax::kTaggedJson:
    case CallSyntax::kMistralList:
      return head(R"({{"name": "{}", "arguments": )") + json_arguments(rules, tool);
    case CallSyntax::kTaggedText:
      return head("<function={}>\n") + tagged_arguments(rules, tool);
    case CallSyntax::kLlama: {
      std::vector<std::string> openers = call_openers(syntax, tool);
      std::ranges::transform(openers, openers.begin(), literal);
      return any_of(openers) + R"( ", \"parameters\": " )" + json_arguments(rules, tool);
    }
    case CallSyntax::kMistral:
      return head("{}[") + R"(("CALL_ID]" ID "[")? "ARGS]" )" + json_arguments(rules, tool);
    case CallSyntax::kGemma:
      return head("call:{}") + GemmaValues(rules, tool).rule_for(tool.parameters);
  }
  return {};
}

/// The rules around `function`, which is any tool's call_to().
struct Frame {
  std::string_view before, call, between, after, helpers;
};

Frame frame_of(CallSyntax syntax) {
  switch (syntax) {
    case CallSyntax::kTaggedJson:
      return {.call = R"("<tool_call>" "\n"? function "}" "\n"? "</tool_call>")", .between = R"("\n"?)"};
    case CallSyntax::kTaggedText:
      return {.call = R"("<tool_call>" "\n" function "</function>\n</tool_call>")",
              .between = R"("\n")",
              .helpers = R"(bare_text[lazy]: /(?s:.*)/ "\n</parameter>\n")"};
    case CallSyntax::kLlama:
      return {.call = R"(function "}")"};
    case CallSyntax::kMistralList:
      return {.before = R"("[TOOL_CALLS]" " "? "[")",
              .call = R"(function (", \"id\": \"" ID "\"")? "}")",
              .between = R"(", ")",
              .after = R"("]")",
              .helpers = "ID: /[a-zA-Z0-9]{9}/"};
    case CallSyntax::kMistral:
      return {.call = R"("[TOOL_CALLS]" function)", .helpers = "ID: /[a-zA-Z0-9]{9}/"};
    case CallSyntax::kGemma:
      return {.call = R"("<|tool_call>" function "<tool_call|>")", .helpers = R"(
gemma_text[lazy]: "<|\"|>" /(?s:.*)/ "<|\"|>"
gemma_number: %json {"type": "number", "x-guidance": {"whitespace_flexible": false}}
gemma_any: gemma_text | gemma_number | "true" | "false" | "null" | "[" (gemma_any ("," gemma_any)*)? "]"
  | "{" (GEMMA_KEY gemma_any ("," GEMMA_KEY gemma_any)*)? "}"
GEMMA_KEY: /[\w.-][\w. -]*:/)"};
  }
  return {};
}

}  // namespace

Grammar call_grammar(CallSyntax syntax, std::span<const Tool> tools, bool parallel) {
  Rules rules;
  std::vector<std::string> functions;
  for (const Tool& tool : tools) functions.push_back(rules.add(call_to(rules, syntax, tool)));
  const Frame frame = frame_of(syntax);
  const bool several = parallel && syntax != CallSyntax::kLlama;  // Llama's template takes one call a turn.
  rules.define("function", any_of(functions));
  rules.define("call", frame.call);
  rules.define("start", fmt::format("{} call {} {}", frame.before,
                                    several ? fmt::format("({} call)*", frame.between) : "", frame.after));
  return {Grammar::Kind::kLark, rules.source.append(frame.helpers)};
}

}  // namespace weft::server
