#include "generate/scheduler.h"

#include <cmath>
#include <deque>

#include "base/fail.h"
#include "generate/drafter.h"
#include "generate/sequence_memory.h"
#include "generate/stepper.h"

namespace weft::generate {
namespace {

void check_sampling(const Sampling& sampling) {
  const auto check = [](const char* name, double value, bool valid, const char* range) {
    if (!valid || !std::isfinite(value)) fail("{} must be {}, not {}", name, range, value);
  };
  check("the temperature", sampling.temperature, sampling.temperature >= 0, "0 or more");
  check("top-k", sampling.top_k, sampling.top_k >= 0, "0 or more");
  check("top-p", sampling.top_p, sampling.top_p >= 0 && sampling.top_p <= 1, "from 0 to 1");
  check("min-p", sampling.min_p, sampling.min_p >= 0 && sampling.min_p <= 1, "from 0 to 1");
  check("the repeat penalty", sampling.repeat_penalty, sampling.repeat_penalty > 0, "above 0");
}

/// One of the sequences that run at once. Its cache outlasts the request, for the next prompt that starts alike.
struct Sequence {
  SequenceMemory memory;
  std::shared_ptr<Request> request;  // Null when idle.
  std::vector<int32_t> tokens;       // The prompt, and the reply so far as the host has seen it.
  StateValues start;
  Drafter drafter;
  int64_t queued = 0;  // Positions that have been sent to the GPU.
  int64_t limit = 0;   // The most tokens that it may reach.

  [[nodiscard]] int64_t prompt_left() const { return request ? std::ssize(request->prompt) - queued : 0; }

  /// How many tokens of a request's prompt need not be computed again.
  [[nodiscard]] int64_t reusable(const Request& next) const {
    if (next.start != start) return 0;
    return memory.resumable(std::min<int64_t>(
        {std::ranges::mismatch(tokens, next.prompt).in1 - tokens.begin(), queued, std::ssize(next.prompt) - 1}));
  }
};

/// A step that the GPU may still be running, and the requests that get a token from it.
struct StepInFlight {
  gpu::ReadbackPtr tokens;
  std::vector<std::pair<int64_t, std::shared_ptr<Request>>> takers;
};

}  // namespace

struct Scheduler::State {
  State(const SchedulerOptions& options, const std::shared_ptr<models::LanguageModel>& model)
      : options(options), vocabulary(model->vocabulary()), stepper(model, options.context, options.max_sequences) {
    sequences.reserve(options.max_sequences);
    for (int64_t place = 0; place < options.max_sequences; ++place)
      sequences.push_back({SequenceMemory(pools, place, stepper.slots_each())});
  }

  SchedulerOptions options;
  int64_t vocabulary;
  Stepper stepper;
  PagePools pools{stepper.cache()};
  std::vector<Sequence> sequences;
  std::deque<Request> waiting;
  std::deque<StepInFlight> in_flight;
  /// Steps queued beyond the one awaited. A GPU needs some, so as never to wait for the host; those that run past a
  /// stop are wasted.
  size_t lookahead = current_device().kind == "software" ? 1 : 2;
  int64_t tokens_computed = 0;

  void check_start(const StateValues& start) const {
    const nn::CacheShape& shape = pools.cache.shape();
    if (!shape.attention.empty()) fail("this model has attention, so a state of fixed size cannot stand for its past");
    if (start && std::ssize(*start) != shape.state_size())
      fail("the state has {} values, and this model's have {}", start->size(), shape.state_size());
  }

  void check_ids(std::span<const int32_t> ids, int64_t most) const {
    if (ids.empty()) fail("the prompt is empty");
    if (std::ssize(ids) > most)
      fail("the prompt has {} tokens, which is too long for a context of {}", ids.size(), options.context);
    for (const int32_t id : ids) {
      if (id < 0 || id >= vocabulary) fail("the token id {} is outside the model's vocabulary of {}", id, vocabulary);
    }
  }

  void admit() {
    while (!waiting.empty()) {
      const auto kept = [&](const Sequence& s) { return s.request ? -1 : s.reusable(waiting.front()); };
      const auto sequence = std::ranges::max_element(sequences, {}, kept);
      if (sequence->request) return;
      sequence->queued = kept(*sequence);
      sequence->tokens = waiting.front().prompt;
      sequence->start = waiting.front().start;
      sequence->drafter = {};
      sequence->request = std::make_shared<Request>(std::move(waiting.front()));
      waiting.pop_front();
      const Request& request = *sequence->request;
      const int64_t room = options.context - std::ssize(request.prompt);
      sequence->limit =
          std::ssize(request.prompt) + (request.max_tokens > 0 ? std::min(request.max_tokens, room) : room);
      sequence->memory.resume(sequence->queued, std::ssize(request.prompt), request.start.get());
      if (request.sampling.repeat_penalty != 1) stepper.mark_seen(sequence - sequences.begin(), request.prompt);
    }
  }

  static void finish(Sequence& sequence, FinishReason reason) {
    const std::shared_ptr<Request> request = std::move(sequence.request);
    sequence.queued = std::min(sequence.queued, std::ssize(sequence.tokens));
    if (request->on_finish) request->on_finish(reason);
  }

  /// The sequence's next `count` positions, which it then counts as queued.
  Run next_run(Sequence& sequence, int64_t count) {
    static constexpr int32_t kLatest = Run::kLatestToken;
    const bool known = sequence.queued < std::ssize(sequence.tokens);
    const std::span<const int32_t> tokens =
        known ? std::span<const int32_t>(sequence.tokens).subspan(sequence.queued, count) : std::span(&kLatest, 1);
    Run run = sequence.memory.run(sequence.queued, tokens);
    tokens_computed += count;
    sequence.queued += count;
    if (sequence.prompt_left() <= 0) run.sampling = &sequence.request->sampling;
    return run;
  }

  /// A chunk of one prompt, or else a token of every sequence that wants more.
  std::vector<Run> next_runs() {
    for (Sequence& sequence : sequences) {
      if (sequence.prompt_left() > 1) return {next_run(sequence, std::min(sequence.prompt_left(), stepper.max_rows()))};
    }
    std::vector<Run> runs;
    for (Sequence& sequence : sequences) {
      if (sequence.request && sequence.queued + 1 < sequence.limit) runs.push_back(next_run(sequence, 1));
    }
    return runs;
  }

  void deliver_oldest() {
    const StepInFlight step = std::move(in_flight.front());
    in_flight.pop_front();
    std::vector<int32_t> latest(sequences.size());
    gpu::finish_read(step.tokens, std::as_writable_bytes(std::span(latest)));
    for (const auto& [place, request] : step.takers) {
      if (sequences[place].request == request) deliver(sequences[place], latest[place]);  // Else it ran past its stop.
    }
  }

  static void deliver(Sequence& sequence, int32_t token) {
    if (token < 0) fail("the model's logits are not finite; its weights may be damaged");
    const Request& request = *sequence.request;
    sequence.tokens.push_back(token);
    if (std::ranges::find(request.stop_tokens, token) != request.stop_tokens.end()) {
      finish(sequence, FinishReason::kStop);
    } else if (request.on_token && !request.on_token(token)) {
      finish(sequence, FinishReason::kCancelled);
    } else if (std::ssize(sequence.tokens) == sequence.limit) {
      finish(sequence, FinishReason::kLength);
    }
  }

  /// How many rows a step should have, to check a guess at the sequence's next tokens. 1 if that would not pay.
  /// A step of 4 rows costs under two of one row, and a step of 16 under four; a long repeat is likely to go on.
  [[nodiscard]] int64_t rows_to_speculate(Sequence& sequence) const {
    const Request* request = sequence.request.get();
    if (request == nullptr || sequence.tokens.size() == request->prompt.size() || request->sampling.repeat_penalty != 1)
      return 1;
    const int64_t repeated = sequence.drafter.follow(sequence.tokens);
    // Each guess needs a slot for its recurrent states.
    const bool may_be_long = gpu::capabilities().matrix_size > 0 && pools.cache.shape().states.empty();
    const int64_t rows = repeated >= 24 && may_be_long ? 16 : repeated >= 10 ? 4 : 1;
    return std::ssize(sequence.tokens) + rows <= sequence.limit ? rows : 1;
  }

  /// Draws after the latest token and after each guess, and keeps the draws up to the first wrong guess. They are the
  /// draws of plain decoding, since their randomness depends on the position alone. False if no step ran.
  bool speculate() {
    Sequence& sequence = sequences[0];
    if (!options.speculate || sequences.size() > 1 || rows_to_speculate(sequence) == 1) return false;
    while (!in_flight.empty()) deliver_oldest();
    const int64_t rows = rows_to_speculate(sequence);
    if (rows == 1) return false;
    std::vector<int32_t> tokens{sequence.tokens.back()};
    while (std::ssize(tokens) < rows) tokens.push_back(sequence.drafter.guess(sequence.tokens, std::ssize(tokens) - 1));
    Run run = sequence.memory.run(sequence.queued, tokens, /*guesses=*/true);
    run.sampling = &sequence.request->sampling;
    tokens_computed += rows;
    const std::vector<int32_t> drawn = stepper.sample_each(run);
    for (int64_t row = 0; row < rows && sequence.request && tokens[row] == sequence.tokens.back(); ++row) {
      ++sequence.queued;
      deliver(sequence, drawn[row]);
    }
    return true;
  }

  [[nodiscard]] bool busy() const {
    return !waiting.empty() || std::ranges::any_of(sequences, [](const Sequence& s) { return s.request != nullptr; });
  }

  void check_idle() const {
    if (busy()) fail("the model is busy with a request");
  }

  /// Empties a sequence for work outside any request, with room for this many tokens.
  SequenceMemory& borrow(int64_t place, int64_t tokens, const StateValues& start = {}) {
    check_idle();
    if (start) check_start(start);
    Sequence& sequence = sequences[place];
    sequence.queued = 0;
    sequence.memory.resume(0, tokens, start.get());
    return sequence.memory;
  }

  /// Calls `step` with each chunk of a sequence.
  void for_chunks(std::span<const int32_t> ids, int64_t chunk, const StateValues& start,
                  const std::function<void(const Run&)>& step) {
    if (chunk < 0) fail("a step cannot have {} tokens", chunk);
    chunk = std::min(chunk > 0 ? chunk : options.context, stepper.max_logit_rows());
    SequenceMemory& memory = borrow(0, std::ssize(ids), start);
    for (int64_t position = 0; position < std::ssize(ids); position += chunk)
      step(memory.run(position, ids.subspan(position, std::min(chunk, std::ssize(ids) - position))));
    tokens_computed += std::ssize(ids);
  }
};

Scheduler::Scheduler(const std::shared_ptr<models::LanguageModel>& model, SchedulerOptions options) {
  if (options.context == 0) options.context = model->max_context();
  if (options.context < 0 || options.context > model->max_context()) {
    fail("a context of {} tokens is outside the model's limit of {}", options.context, model->max_context());
  }
  if (options.max_sequences < 1 || options.max_sequences > 1024)
    fail("1 to 1024 sequences can run at once, not {}", options.max_sequences);
  state_ = std::make_unique<State>(options, model);
}

Scheduler::~Scheduler() = default;

void Scheduler::submit(Request request) {
  state_->check_ids(request.prompt, context() - 1);
  check_sampling(request.sampling);
  if (request.start) state_->check_start(request.start);
  state_->waiting.push_back(std::move(request));
}

bool Scheduler::step() {
  State& state = *state_;
  state.admit();
  for (Sequence& sequence : state.sequences) {
    if (sequence.request && sequence.request->cancelled && sequence.request->cancelled())
      State::finish(sequence, FinishReason::kCancelled);
  }
  const std::vector<Run> runs = state.speculate() ? std::vector<Run>() : state.next_runs();
  size_t lookahead = 0;
  if (!runs.empty()) {
    StepInFlight& step = state.in_flight.emplace_back(state.stepper.sample(runs));
    for (const Run& run : runs) {
      if (run.sampling != nullptr) step.takers.emplace_back(run.place, state.sequences[run.place].request);
    }
    // A first token is delivered at once. The wait for it is the time to compile the step after it.
    const Sequence& first = state.sequences[runs[0].place];
    const bool ends_prompt = runs[0].tokens.size() > 1 && runs[0].sampling != nullptr;
    if (ends_prompt && first.queued + 1 < first.limit) state.stepper.expect_decoding(runs[0]);
    lookahead = ends_prompt ? 0 : state.lookahead;
  }
  while (state.in_flight.size() > lookahead) state.deliver_oldest();
  return state.busy() || !state.in_flight.empty();
}

void Scheduler::run() {
  while (step()) {
  }
}

std::vector<float> Scheduler::logits(std::span<const int32_t> ids, int64_t chunk, const StateValues& start) {
  state_->check_ids(ids, context());
  std::vector<float> logits;
  logits.reserve(ids.size() * state_->vocabulary);
  state_->for_chunks(ids, chunk, start, [&](const Run& run) { state_->stepper.append_logits(run, logits); });
  return logits;
}

std::vector<std::vector<float>> Scheduler::layer_outputs(std::span<const int32_t> ids, const StateValues& start) {
  state_->check_ids(ids, context());
  std::vector<std::vector<float>> layers;
  state_->for_chunks(ids, 0, start, [&](const Run& run) { state_->stepper.append_layer_outputs(run, layers); });
  return layers;
}

StateValues Scheduler::state_after(std::span<const int32_t> ids, const StateValues& start) {
  state_->check_idle();
  state_->check_start(start);
  submit({.prompt = {ids.begin(), ids.end()}, .max_tokens = 1, .start = start});
  state_->admit();
  const auto sequence = std::ranges::find_if(state_->sequences, [](const Sequence& s) { return s.request != nullptr; });
  run();
  return std::make_shared<std::vector<float>>(sequence->memory.read_states(std::ssize(ids)));
}

std::vector<float> Scheduler::log_probabilities(std::span<const int32_t> ids, int64_t chunk) {
  state_->check_ids(ids, context());
  std::vector<float> results;
  state_->for_chunks(ids.first(ids.size() - 1), chunk, {}, [&](const Run& run) {
    state_->stepper.append_log_probabilities(run, ids.subspan(run.position + 1, run.tokens.size()), results);
  });
  return results;
}

void Scheduler::tune(const StepShape& shape, size_t candidates, const TimingCallback& on_timing) {
  const int64_t count = shape.sequences > 1 ? 1 : std::min(shape.tokens, state_->stepper.max_rows());
  if (count < 1 || shape.depth < 0 || shape.depth + count > context() || shape.sequences < 1 ||
      shape.sequences > state_->options.max_sequences) {
    fail("cannot tune {} sequences of {} tokens after {}", shape.sequences, shape.tokens, shape.depth);
  }
  const std::vector<int32_t> tokens(count, 0);
  const Sampling greedy;
  std::vector<Run> runs;
  runs.reserve(shape.sequences);
  for (int64_t place = 0; place < shape.sequences; ++place) {
    runs.push_back(state_->borrow(place, shape.depth + count).run(shape.depth, tokens));
    runs.back().sampling = &greedy;
  }
  state_->stepper.tune(runs, candidates, on_timing);
}

int64_t Scheduler::context() const { return state_->options.context; }

int64_t Scheduler::tokens_computed() const { return state_->tokens_computed; }

int64_t Scheduler::dispatches_per_step() const { return state_->stepper.latest_dispatches(); }

}  // namespace weft::generate
