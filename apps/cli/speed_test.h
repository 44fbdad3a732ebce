// Single timed runs on random tokens, with no stop tokens. Nothing that is timed comes from a cache.
#pragma once

#include <random>

#include "generate/scheduler.h"

namespace weft::cli {

class SpeedTest {
 public:
  SpeedTest(const std::shared_ptr<models::LanguageModel>& model, int64_t batch, const Sampling& sampling);

  /// Prompt tokens a second, from submitting the prompts until each has its first new token.
  double prefill(int64_t prompt_tokens);

  /// Tokens a second over `tokens` more for each sequence, from when all have their first after `depth` of context.
  double decode(int64_t depth, int64_t tokens);

  /// Of a step halfway through the latest decode().
  [[nodiscard]] int64_t dispatches_per_step() const { return dispatches_per_step_; }

 private:
  std::vector<int32_t> random_tokens(int64_t count);
  void submit(std::vector<int32_t> prompt, int64_t max_tokens, std::function<bool(int32_t)> on_token);

  generate::Scheduler scheduler_;
  int64_t batch_;
  Sampling sampling_;
  std::mt19937 random_;
  std::uniform_int_distribution<int32_t> token_;
  int32_t prompts_ = 0;
  int64_t dispatches_per_step_ = 0;
};

}  // namespace weft::cli
