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
};

struct SchedulerOptions {
  int64_t context = 0;        ///< Most tokens in one sequence. 0 is the model's own limit.
  int64_t max_sequences = 1;  ///< Requests that run at once. Others wait.
  /// With one sequence: when its text repeats an earlier part, check several of the likely next tokens in one step.
  bool speculate = false;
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

  /// How many tokens have gone through the model.
  [[nodiscard]] int64_t tokens_computed() const;

  /// How many dispatches the latest step made.
  [[nodiscard]] int64_t dispatches_per_step() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weft::generate
