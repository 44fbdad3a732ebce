#include "server/call_parser.h"

#include "base/fail.h"

namespace weft::server {
namespace {

constexpr size_t kNowhere = std::string::npos;

std::string_view before_name(CallSyntax syntax) {
  if (syntax == CallSyntax::kTaggedText) return "<function=";
  if (syntax == CallSyntax::kMistral) return "[TOOL_CALLS]";
  return syntax == CallSyntax::kGemma ? "call:" : R"("name": ")";
}

/// Bare text is a string, unless it reads as another type that the parameter may have.
std::string typed_value(const Tool& tool, const std::string& key, const std::string& text) {
  const std::set<std::string> types = tool.types_of(member(member(tool.resolve(tool.parameters), "properties"), key));
  if (!types.empty() && !types.contains("string")) return text;
  if (text == "None" && types.contains("null")) return "null";
  const Json value = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  const bool fits =
      types.empty() || types.contains(value.type_name()) || (value.is_number_integer() && types.contains("integer"));
  return fits && !value.is_discarded() && !value.is_string() ? text : dump(text);
}

}  // namespace

void CallParser::push(std::string_view piece, std::vector<Delta>& deltas) {
  pending_ += piece;
  for (bool more = true; more && !pending_.empty();) {
    if (tool_ == nullptr) {
      more = read_name(deltas);
      continue;
    }
    std::string json;
    more = syntax_ == CallSyntax::kTaggedText ? read_tagged(json)
           : syntax_ == CallSyntax::kGemma    ? read_gemma(json)
                                              : read_json(json);
    if (json.empty()) continue;
    if (deltas.empty() || deltas.back().kind != Delta::Kind::kArguments) deltas.push_back({Delta::Kind::kArguments});
    deltas.back().text += json;
  }
}

bool CallParser::read_name(std::vector<Delta>& deltas) {
  const size_t lead = pending_.find(before_name(syntax_));
  if (lead == kNowhere) return false;
  const size_t start = lead + before_name(syntax_).size(), end = pending_.find_first_not_of(kToolNameLetters, start);
  const size_t arguments = pending_.find(syntax_ == CallSyntax::kTaggedText ? '<' : '{', end);
  if (arguments == kNowhere) return false;
  const auto tool = std::ranges::find(tools_, pending_.substr(start, end - start), &Tool::name);
  if (tool == tools_.end()) fail("the model called a tool that it was not given");
  tool_ = &*tool;
  deltas.push_back({Delta::Kind::kCall, tool_->name});
  pending_.erase(0, arguments);
  return true;
}

void CallParser::nest(char letter) {
  if (letter == '{' || letter == '[') brackets_ += letter;
  if ((letter == '}' || letter == ']') && !brackets_.empty()) brackets_.pop_back();
  before_key_ = brackets_.ends_with('{') && (letter == '{' || letter == ',');
  if (brackets_.empty()) tool_ = nullptr;
}

bool CallParser::read_json(std::string& json) {
  while (tool_ != nullptr && json.size() < pending_.size()) {
    const char letter = pending_[json.size()];
    json += letter;
    if (!in_string_) nest(letter);
    if (letter == '"' && !escaped_) in_string_ = !in_string_;
    escaped_ = letter == '\\' && !escaped_;
  }
  pending_.erase(0, json.size());
  return true;
}

bool CallParser::read_tagged(std::string& json) {
  constexpr std::string_view kParameter = "<parameter=", kKeyEnd = ">\n";
  if (pending_.starts_with("</function>")) {
    json = brackets_.empty() ? "{}" : "}";
    nest('}');
    return true;
  }
  const size_t key_end = pending_.find(kKeyEnd);
  if (key_end == kNowhere) return false;
  const size_t start = key_end + kKeyEnd.size(), end = pending_.find(kParameterEnd, start);
  if (end == kNowhere) return false;
  const std::string key = pending_.substr(kParameter.size(), key_end - kParameter.size());
  json = (brackets_.empty() ? "{" : ", ") + dump(key) + ": " +
         typed_value(*tool_, key, pending_.substr(start, end - start));
  brackets_ = "{";
  pending_.erase(0, end + kParameterEnd.size());
  return true;
}

bool CallParser::read_gemma(std::string& json) {
  const bool key = before_key_ && pending_[0] != '}';
  if (!key && pending_[0] != kGemmaQuote[0]) {
    json = pending_[0];
    nest(pending_[0]);
    pending_.erase(0, 1);
    return true;
  }
  const std::string_view closer = key ? ":" : kGemmaQuote;
  const size_t start = key ? 0 : kGemmaQuote.size(), end = pending_.find(closer, start);
  if (end == kNowhere) return false;
  json = dump(pending_.substr(start, end - start)) + (key ? ":" : "");
  before_key_ = false;
  pending_.erase(0, end + closer.size());
  return true;
}

}  // namespace weft::server
