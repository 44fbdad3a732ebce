#pragma once

#include <cstdint>
#include <string_view>

namespace weft {

/// How the next token is chosen: the penalties, then the temperature, top-k, top-p and min-p, in that order.
struct Sampling {
  float temperature = 0;     ///< 0 is greedy.
  int top_k = 0;             ///< Keep the k likeliest tokens. 0 keeps all.
  float top_p = 1;           ///< Keep the fewest likeliest tokens whose probabilities add up to p.
  float min_p = 0;           ///< Keep tokens at least this fraction as likely as the likeliest.
  float repeat_penalty = 1;  ///< Divides positive, and multiplies negative, logits of tokens already in the context.
  uint64_t seed = 0;
  float presence_penalty = 0;   ///< Is taken from the logit of each token that the reply already has.
  float frequency_penalty = 0;  ///< Is taken from it once for each time that the reply has it.

  [[nodiscard]] bool has_penalty() const {
    return repeat_penalty != 1 || presence_penalty != 0 || frequency_penalty != 0;
  }
};

enum class FinishReason : uint8_t {
  kStop,       ///< A stop token or a stop string.
  kLength,     ///< The token limit, or a full context.
  kCancelled,  ///< The caller asked to stop.
};

[[nodiscard]] constexpr std::string_view name_of(FinishReason reason) {
  if (reason == FinishReason::kStop) return "stop";
  return reason == FinishReason::kLength ? "length" : "cancelled";
}

}  // namespace weft
