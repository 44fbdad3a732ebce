// What the three endpoints for text ask of the model, and the fields that they read alike.
#pragma once

#include <weft/grammar.h>

#include "generate/scheduler.h"
#include "server/tools.h"

namespace weft::server {

struct Task {
  generate::Request request;  ///< Its limit, sampling, biases and count of top scores.
  int64_t choices = 1;        ///< For each prompt.
  bool stream = false;
  bool scored = false;
  bool ignore_eos = false;
  std::vector<std::string> stop;
  std::optional<Grammar> grammar;
};

struct Conversation {
  /// As chat templates take them: every "content" is a string, and the "arguments" of a call are an object.
  Json messages = Json::array();
  Json variables = Json::object();  ///< More for the template.
  std::vector<Tool> tools;
  std::vector<Tool> callable;  ///< Those that tool_choice allows.
  bool must_call = false;
  bool parallel_calls = true;
  bool wants_reasoning = false;

  /// These take the fields of a call, or of its result.
  void add_call(const std::string& id, Fields& function);
  void add_result(const std::string& id, const std::string& content);
};

inline constexpr int64_t kMostChoices = 128;

/// Reads sampling, `stream`, weft's own `regex` and `grammar`, and the fields that change nothing.
[[nodiscard]] Task read_task(Fields& fields, Sampling defaults);

/// Reads `n`, `stop`, `logit_bias` and `max_tokens`, which the Responses API lacks.
void read_choices(Fields& fields, Task& task);

/// The "schema" of a format whose type is "json_schema" is in `schema`, or if that is null in the format itself.
void read_format(Fields format, Fields* schema, Task& task);

/// Reads `tools`, `tool_choice`, `parallel_tool_calls` and `chat_template_kwargs`. With `nested`, a tool's fields are
/// under "function".
[[nodiscard]] Conversation read_tools(Fields& fields, bool nested);

void read_effort(Fields& fields, std::string_view key, Conversation& conversation);

/// A string, or a list of parts, which are joined. Parts that are not text are refused.
[[nodiscard]] std::string read_content(Fields& message, std::string_view key);

}  // namespace weft::server
