#include "speed_test.h"

#include <algorithm>
#include <utility>

#include "api/stopwatch.h"
#include "base/fail.h"

namespace weft::cli {

SpeedTest::SpeedTest(const std::shared_ptr<models::LanguageModel>& model, int64_t batch, const Sampling& sampling)
    : scheduler_(model, {.max_sequences = batch}),
      batch_(batch),
      sampling_(sampling),
      token_(0, static_cast<int32_t>(model->vocabulary() - 1)) {}

double SpeedTest::prefill(int64_t prompt_tokens) {
  const api::Stopwatch stopwatch;
  double end_ms = 0;
  for (int64_t i = 0; i < batch_; ++i) {
    std::vector<int32_t> prompt = random_tokens(prompt_tokens);
    prompt[0] = prompts_++ % (token_.max() + 1);  // So that no cached prefix serves it.
    submit(std::move(prompt), 1, [&](int32_t) {
      end_ms = stopwatch.milliseconds();
      return true;
    });
  }
  scheduler_.run();
  return 1000 * static_cast<double>(batch_ * prompt_tokens) / end_ms;
}

double SpeedTest::decode(int64_t depth, int64_t tokens) {
  const api::Stopwatch stopwatch;
  double start_ms = 0, end_ms = 0;
  int64_t started = 0, timed = 0;
  // A sequence that starts early runs on, untimed, until the last has started. So the whole batch is timed together.
  const int64_t max_tokens = batch_ == 1 ? tokens + 1 : 0;
  random_.seed();  // Every run has the same contexts, which are then computed once.
  for (int64_t i = 0; i < batch_; ++i) {
    submit(random_tokens(depth), max_tokens, [&, first = true, left = tokens](int32_t) mutable {
      if (started < batch_) {
        started += std::exchange(first, false) ? 1 : 0;
        start_ms = stopwatch.milliseconds();
        return true;
      }
      end_ms = stopwatch.milliseconds();
      if (timed++ == batch_ * tokens / 2) dispatches_per_step_ = scheduler_.dispatches_per_step();
      return --left > 0;
    });
  }
  scheduler_.run();
  if (timed < batch_ * tokens) fail("the context of {} tokens filled up during the run", scheduler_.context());
  return 1000 * static_cast<double>(timed) / (end_ms - start_ms);
}

std::vector<int32_t> SpeedTest::random_tokens(int64_t count) {
  std::vector<int32_t> tokens(count);
  std::ranges::generate(tokens, [&] { return token_(random_); });
  return tokens;
}

void SpeedTest::submit(std::vector<int32_t> prompt, int64_t max_tokens, std::function<bool(int32_t)> on_token) {
  scheduler_.submit(
      {.prompt = std::move(prompt), .max_tokens = max_tokens, .sampling = sampling_, .on_token = std::move(on_token)});
}

}  // namespace weft::cli
