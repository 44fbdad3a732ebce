// How a model's chat template writes tool calls and reasoning.
#pragma once

#include <span>

#include "server/tools.h"
#include "text/tokenizer.h"

namespace weft::server {

enum class CallSyntax : uint8_t {
  kTaggedJson,   ///< Qwen 2.5 and 3: <tool_call>{"name": "f", "arguments": {"a": "b"}}</tool_call>
  kTaggedText,   ///< Qwen 3.5 and Coder: <tool_call><function=f><parameter=a>b</parameter></function></tool_call>
  kLlama,        ///< {"name": "f", "parameters": {"a": "b"}}
  kMistralList,  ///< [TOOL_CALLS][{"name": "f", "arguments": {"a": "b"}}]
  kMistral,      ///< [TOOL_CALLS]f[ARGS]{"a": "b"}
  kGemma,        ///< <|tool_call>call:f{a:<|"|>b<|"|>}<tool_call|>
};

inline constexpr std::string_view kGemmaQuote = R"(<|"|>)";
inline constexpr std::string_view kParameterEnd = "\n</parameter>\n";

/// What a call to this tool may start with.
[[nodiscard]] std::vector<std::string> call_openers(CallSyntax syntax, const Tool& tool);

struct Dialect {
  explicit Dialect(std::string_view chat_template);

  /// The tokenizer, but that special tokens which mark calls and reasoning are decoded as they are spelt.
  [[nodiscard]] text::Tokenizer showing_markers(const text::Tokenizer& tokenizer) const;

  /// Puts messages in the form that the template takes. If it knows no tools, they are described in the messages.
  [[nodiscard]] Json adapt(Json messages, std::span<const Tool> tools) const;

  CallSyntax calls = CallSyntax::kTaggedJson;
  bool knows_tools = true;
  bool knows_system = true;
  std::string think_open, think_close;  ///< Empty if the model does not reason.
  std::string think_label;              ///< A word that follows the opening marker.
};

}  // namespace weft::server
