// The one generation loop: token ids in, token ids out.
#pragma once

#include <weft/device.h>
#include <weft/sampling.h>

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "models/language_model.h"

namespace weft::generate {

/// All of a sequence's recurrent states, one after another. Null stands for those of a new sequence.
using StateValues = std::shared_ptr<const std::vector<float>>;

/// Natural logs of the model's own probabilities, before any penalty, bias, mask or temperature.
struct Scores {
  static constexpr int kMostTop = 20;

  float chosen = 0;
  std::vector<std::pair<int32_t, float>> top;  ///< The likeliest tokens, best first.
};

struct Request {
  std::vector<int32_t> prompt;
  int64_t max_tokens = 0;  ///< 0 means until a stop token or a full context.
  Sampling sampling;
  std::vector<int32_t> stop_tokens;  ///< These end the reply, and are not passed to on_token.
  /// Called with each new token, in order. Returning false cancels the request.
  std::function<bool(int32_t)> on_token;
  /// Polled between steps, also during a long prompt. Returning true cancels the request. Optional.
  std::function<bool()> cancelled;
  std::function<void(FinishReason)> on_finish;  ///< Optional.
  StateValues start;                            ///< What the prompt continues from. Only for a model with no attention.

  // The rest are optional.
  std::vector<std::pair<int32_t, float>> logit_bias;  ///< Is added to these tokens' logits.
  /// Given zeros, sets bit `id % 32` of word `id / 32` for each token that may follow those passed to on_token.
  /// Returning false cancels the request. Those of different requests may be called at once.
  std::function<bool(std::span<uint32_t>)> mask;
  std::function<void(const Scores&)> on_scores;  ///< Called before each on_token.
  int top_scores = 0;                            ///< How many of the likeliest tokens it is told.
  std::function<void(int64_t)> on_start;         ///< Told how many of the prompt's tokens were found in the cache.
};

struct SchedulerOptions {
  int64_t context = 0;        ///< Most tokens in one sequence. 0 is the model's own limit.
  int64_t max_sequences = 1;  ///< Requests that run at once. Others wait.
  /// While one sequence runs alone: when its text repeats an earlier part, check several of the likely next tokens in
  /// one step.
  bool speculate = false;
  /// Replies go on while prompts are read, and short prompts share their steps. Otherwise prompts come first.
  bool interleave = false;
  /// If not 0, sequences share the prefixes that they have in common, and the cache starts with room for this many
  /// tokens. Prefixes that are not in use are dropped before it grows.
  int64_t shared_tokens = 0;
  /// The most that the cache may hold. 0 is no limit. When it is full the newest request waits, and is read again
  /// later.
  int64_t cache_tokens = 0;
};

struct Load {
  int64_t running = 0, waiting = 0;
  int64_t cache_tokens = 0;  ///< The room in the pages that are in use.
  int64_t preemptions = 0;   ///< How often a request has been sent back to wait.
};

/// A step of `tokens` tokens of one sequence, or of one token of several, after `depth` tokens of each.
struct StepShape {
  int64_t tokens = 1, sequences = 1, depth = 0;
};

/// A finished sequence's cache is kept, so that a prompt which starts with its tokens skips them.
class Scheduler {
 public:
  explicit Scheduler(const std::shared_ptr<models::LanguageModel>& model, SchedulerOptions options = {});
  ~Scheduler();

  /// Queues a request. Throws Error for an empty prompt, one that leaves no room in the context, an id outside the
  /// vocabulary, or sampling settings out of range.
  void submit(Request request);

  /// Submits one step, and delivers the tokens that are due. Returns false once every request has finished.
  bool step();

  /// While no request runs: compiles one more of the steps that requests may need. False once there are none left.
  bool compile_ahead();

  /// Steps until every request has finished.
  void run();

  /// The logits after each of `ids`, as [ids.size(), vocabulary], computed `chunk` tokens a step (0 is the most).
  [[nodiscard]] std::vector<float> logits(std::span<const int32_t> ids, int64_t chunk = 0,
                                          const StateValues& start = {});

  /// The residual stream after each layer, each as [ids.size(), width].
  [[nodiscard]] std::vector<std::vector<float>> layer_outputs(std::span<const int32_t> ids,
                                                              const StateValues& start = {});

  /// The recurrent states after `ids`. What an earlier request has computed of them is not computed again.
  [[nodiscard]] StateValues state_after(std::span<const int32_t> ids, const StateValues& start = {});

  /// The natural log of the probability of ids[i + 1] after ids[0..i], for each i.
  [[nodiscard]] std::vector<float> log_probabilities(std::span<const int32_t> ids, int64_t chunk = 0);

  /// Times up to `candidates` tilings of each kernel in such a step, and keeps the fastest for this device.
  void tune(const StepShape& shape, size_t candidates, const TimingCallback& on_timing = {});

  [[nodiscard]] int64_t context() const;
  [[nodiscard]] Load load() const;

  /// How many tokens have gone through the model.
  [[nodiscard]] int64_t tokens_computed() const;

  /// How many dispatches the latest step made.
  [[nodiscard]] int64_t dispatches_per_step() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weft::generate
