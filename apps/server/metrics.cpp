#include "server/metrics.h"

#include <fmt/format.h>

namespace weft::server {
namespace {

std::string heading(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP weft_{0} {1}\n# TYPE weft_{0} {2}\n", name, help, type);
}

}  // namespace

std::string metric(std::string_view name, std::string_view type, std::string_view help, int64_t value) {
  return heading(name, type, help) + fmt::format("weft_{} {}\n", name, value);
}

void Metrics::Histogram::add(std::chrono::duration<double> time) {
  for (size_t i = 0; i < kBounds.size(); ++i) within[i] += time.count() <= kBounds[i] ? 1 : 0;
  count += 1;
  sum += time.count();
}

std::string Metrics::Histogram::text(std::string_view name, std::string_view help) const {
  std::string lines = heading(name, "histogram", help);
  for (size_t i = 0; i < kBounds.size(); ++i)
    lines += fmt::format("weft_{}_bucket{{le=\"{}\"}} {}\n", name, kBounds[i], within[i]);
  return lines +
         fmt::format("weft_{0}_bucket{{le=\"+Inf\"}} {1}\nweft_{0}_sum {2}\nweft_{0}_count {1}\n", name, count, sum);
}

void Metrics::record(std::string_view route, int status, const Usage& usage,
                     std::chrono::steady_clock::time_point start) {
  const std::scoped_lock lock(mutex_);
  ++requests_[{std::string(route), status}];
  tokens_.prompt += usage.prompt;
  tokens_.cached += usage.cached;
  tokens_.completion += usage.completion;
  if (usage.first_token) first_token_.add(*usage.first_token - start);
  if (usage.prompt > 0) duration_.add(std::chrono::steady_clock::now() - start);
}

std::string Metrics::text() const {
  const std::scoped_lock lock(mutex_);
  std::string lines = heading("requests_total", "counter", "Requests that have ended.");
  for (const auto& [labels, count] : requests_)
    lines += fmt::format("weft_requests_total{{route=\"{}\",status=\"{}\"}} {}\n", labels.first, labels.second, count);
  return lines + metric("prompt_tokens_total", "counter", "Tokens in prompts.", tokens_.prompt) +
         metric("cached_tokens_total", "counter", "Prompt tokens that were found in the cache.", tokens_.cached) +
         metric("completion_tokens_total", "counter", "Tokens in replies.", tokens_.completion) +
         first_token_.text("first_token_seconds", "From a request to its first token.") +
         duration_.text("request_seconds", "From a request to its end.");
}

}  // namespace weft::server
