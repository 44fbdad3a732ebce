#include "api/perplexity.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"

namespace weft::api {

Perplexity measure_perplexity(generate::Scheduler& scheduler, std::span<const int32_t> ids, std::optional<int32_t> bos,
                              const PerplexityOptions& options) {
  const int64_t length = options.context;
  if (length < 3 || length > scheduler.context()) {
    fail("a chunk must have 3 to {} tokens, not {}", scheduler.context(), length);
  }
  int64_t chunks = std::ssize(ids) / length;
  if (chunks == 0) fail("the text has {} tokens, fewer than one chunk of {}", ids.size(), length);
  if (options.max_chunks > 0) chunks = std::min(chunks, options.max_chunks);

  Perplexity result;
  double sum = 0, sum_of_squares = 0;
  while (result.chunks < chunks) {
    const auto source = ids.subspan(result.chunks++ * length, length);
    std::vector<int32_t> chunk(source.begin(), source.end());
    if (bos) chunk.front() = *bos;
    const std::vector<float> log_probabilities = scheduler.log_probabilities(chunk, options.step);
    for (const double log_probability : std::span(log_probabilities).first(length - 1).subspan(length / 2)) {
      sum -= log_probability;
      sum_of_squares += log_probability * log_probability;
      ++result.scored_tokens;
    }
    if (!std::isfinite(sum)) fail("the model's log probabilities in chunk {} are not finite", result.chunks);

    const auto count = static_cast<double>(result.scored_tokens);
    const double mean = sum / count, variance = std::max(0.0, sum_of_squares / count - mean * mean);
    result.value = std::exp(mean);
    result.standard_error = count > 1 ? result.value * std::sqrt(variance / (count - 1)) : 0;
    if (options.on_chunk) options.on_chunk(result, chunks);
  }
  return result;
}

}  // namespace weft::api
