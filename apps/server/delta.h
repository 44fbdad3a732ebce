#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace weft::server {

struct ScoredToken {
  std::string bytes;
  float log_probability = 0;
  std::vector<ScoredToken> top;  ///< The likeliest in its place, best first.
};

/// The next part of a reply.
struct Delta {
  enum class Kind : uint8_t {
    kText,
    kReasoning,
    kCall,       ///< Starts a tool call. The text is the tool's name.
    kArguments,  ///< More of the latest call's arguments, as JSON.
    kFinish,     ///< The text is "stop", "length" or "tool_calls".
  };

  Kind kind;
  std::string text;                 ///< Valid UTF-8.
  std::vector<ScoredToken> scores;  ///< With kText, which may then be empty.
  size_t choice = 0;
};

}  // namespace weft::server
