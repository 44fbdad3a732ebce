// One request's replies, on their way from the engine's thread to the client's.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>

#include "generate/scheduler.h"
#include "server/metrics.h"
#include "server/reply_reader.h"

namespace weft::server {

class Generation : public std::enable_shared_from_this<Generation> {
 public:
  /// With `streams`, follow() wakes for every token, and otherwise only at the end.
  Generation(std::shared_ptr<const ReplyRules> rules, bool streams) : rules_(std::move(rules)), streams_(streams) {}

  /// Adds a choice, and returns its request with the callbacks set. All are added before any runs.
  [[nodiscard]] generate::Request add_choice(generate::Request request, bool scored, bool counts_prompt);

  /// Hands over the deltas as they come, and keeps `usage` up to date, until every choice has ended. Throws ApiError if
  /// the generation fails or the client leaves.
  void follow(const std::function<bool()>& client_left, Usage& usage,
              const std::function<void(std::span<Delta>)>& on_deltas);

  /// Ends every choice. Any thread may call it, and only the first call counts.
  void fail(const ApiError& error);

 private:
  /// Runs work on the engine's thread, passes on the deltas that it adds, and turns its exception into a failure.
  bool attempt(size_t choice, const std::function<bool(std::vector<Delta>&)>& work);
  [[nodiscard]] ScoredToken scored(int32_t token, float log_probability) const;

  struct Choice {
    ReplyReader reader;
    std::optional<generate::Scores> scores;  // Of the token to come.
  };

  std::shared_ptr<const ReplyRules> rules_;
  bool streams_;
  std::deque<Choice> choices_;
  std::atomic<bool> failed_ = false;

  std::mutex mutex_;  // Guards the rest.
  std::condition_variable changed_;
  std::vector<Delta> deltas_;
  size_t unfinished_ = 0;
  Usage usage_;
  std::optional<ApiError> error_;
};

}  // namespace weft::server
