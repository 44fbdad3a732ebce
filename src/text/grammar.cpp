#include "text/grammar.h"

#include <weft_grammar_bridge.h>

#include <algorithm>

#include "formats/json_text.h"
#include "text/bridge_call.h"

namespace weft::text {
namespace {

/// Bounds the whitespace between JSON's tokens, in which a model may otherwise run on for ever.
std::string with_bounded_whitespace(std::string_view source) {
  try {
    (void)formats::parse_json(source);
  } catch (const Error& error) {
    fail("cannot read the JSON schema: {}", error.what());
  }
  auto schema = nlohmann::ordered_json::parse(source, nullptr, /*allow_exceptions=*/false);  // Keys keep their order.
  if (schema == true) schema = nlohmann::ordered_json::object();
  if (!schema.is_object()) fail("a JSON schema must be a JSON object");
  schema.emplace("x-guidance", nlohmann::ordered_json{{"whitespace_pattern", R"( |\n[ \t]{0,32})"}});
  return schema.dump();
}

}  // namespace

Matcher::Matcher(WeftMatcher* handle) : handle_(handle, weft_matcher_free) {}

Matcher::Matcher(const Matcher& other) : Matcher(weft_matcher_copy(other.handle_.get())) {}

void Matcher::allow(std::span<uint32_t> mask) {
  call_bridge("cannot follow the grammar", weft_matcher_allow, handle_.get(), mask.data(), mask.size());
}

bool Matcher::take(int32_t id) { return weft_matcher_take_token(handle_.get(), id); }

bool Matcher::take(std::string_view text) { return weft_matcher_take_text(handle_.get(), lend(text)); }

GrammarCompiler::GrammarCompiler(const Tokenizer& tokenizer, int64_t vocabulary, std::span<const int32_t> stop_tokens) {
  if (stop_tokens.empty()) fail("the model has no token that ends a reply, so it cannot follow a grammar");
  std::vector<std::string> words(vocabulary);
  std::vector<WeftBytes> lent(vocabulary);
  for (int32_t id = 0; id < vocabulary; ++id) {
    if (std::ranges::find(stop_tokens, id) == stop_tokens.end()) words[id] = tokenizer.bytes(id);
    if (words[id].empty() && !tokenizer.spelling(id).empty()) words[id] = '\xff' + tokenizer.spelling(id);
    lent[id] = lend(words[id]);
  }
  const std::vector<uint32_t> stops(stop_tokens.begin(), stop_tokens.end());
  std::string error;
  handle_.reset(weft_grammar_compiler_new(lent.data(), lent.size(), stops.data(), stops.size(), sink_into(error)),
                weft_grammar_compiler_free);
  if (!handle_) fail("the tokenizer cannot be used with a grammar: {}", error);
}

Matcher GrammarCompiler::compile(const Grammar& grammar) const {
  static constexpr std::string_view kTags[] = {"json_schema", "regex", "lark"};
  static constexpr std::string_view kNames[] = {"JSON schema", "regular expression", "grammar"};
  const auto kind = static_cast<size_t>(grammar.kind);
  if (grammar.source.size() > kMostSourceBytes)
    fail("the {} has {} bytes, and the most is {}", kNames[kind], grammar.source.size(), kMostSourceBytes);
  const std::string source =
      grammar.kind == Grammar::Kind::kJsonSchema ? with_bounded_whitespace(grammar.source) : grammar.source;
  std::string error;
  Matcher matcher(weft_matcher_new(handle_.get(), lend(kTags[kind]), lend(source), sink_into(error)));
  if (matcher.handle_) return matcher;
  std::ranges::replace(error, '\n', ' ');
  fail("cannot use the {}: {}", kNames[kind], error);
}

}  // namespace weft::text
