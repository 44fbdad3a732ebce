#include "generate/scheduler.h"

#include <cmath>
#include <deque>

#include "base/fail.h"
#include "base/parallel.h"
#include "generate/roster.h"
#include "generate/stepper.h"
#include "gpu/reads.h"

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
  check("the presence penalty", sampling.presence_penalty, true, "finite");
  check("the frequency penalty", sampling.frequency_penalty, true, "finite");
}

/// A step that the GPU may still be running.
struct StepInFlight {
  gpu::ReadbackPtr tokens, scores;
  std::vector<std::pair<int64_t, JobPtr>> takers;  // Each run's place, and its job if it gets a token.
};

/// Whether a prompt's rows may each walk the cache alone, beside other sequences' rows.
bool is_short(const Sequence& sequence) {
  constexpr int64_t kMostKeysRead = 65536;
  return sequence.prompt_left() * (sequence.queued + sequence.prompt_left() / 2) <= kMostKeysRead;
}

}  // namespace

struct Scheduler::State {
  State(const SchedulerOptions& options, const std::shared_ptr<models::LanguageModel>& model)
      : options(options),
        vocabulary(model->vocabulary()),
        stepper(model, options.context, options.max_sequences, Roster::snapshots(options)),
        roster(stepper, options) {}

  SchedulerOptions options;
  int64_t vocabulary;
  Stepper stepper;
  Roster roster;
  std::deque<StepInFlight> in_flight;
  /// Steps queued beyond the one awaited. A GPU needs some, so as never to wait for the host; those that run past a
  /// stop are wasted.
  size_t lookahead = current_device().kind == "software" ? 1 : 2;
  size_t may_stay_in_flight = 0;
  int64_t tokens_computed = 0;
  int64_t rows_since_decoding = 0;
  std::vector<uint32_t> masks;

  void check_start(const StateValues& start) {
    const nn::CacheShape& shape = stepper.cache().shape();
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

  /// The sequence's next `count` positions, which it then counts as queued.
  Run next_run(Sequence& sequence, int64_t count) {
    static constexpr int32_t kLatest = Run::kLatestToken;
    const bool known = sequence.queued < std::ssize(sequence.tokens), in_prompt = sequence.prompt_left() > 0;
    const std::span<const int32_t> tokens =
        known ? std::span<const int32_t>(sequence.tokens).subspan(sequence.queued, count) : std::span(&kLatest, 1);
    Run run = sequence.memory.run(sequence.queued, tokens);
    tokens_computed += count;
    sequence.queued += count;
    if (in_prompt) roster.publish(sequence);
    if (sequence.prompt_left() <= 0) run.sampling = &sequence.job->request.sampling;
    return run;
  }

  std::vector<Run> decoding_runs() {
    rows_since_decoding = 0;
    std::vector<Run> runs;
    for (Sequence& sequence : roster.sequences) {
      if (sequence.is_decoding()) runs.push_back(next_run(sequence, 1));
    }
    return runs;
  }

  /// The sequence whose prompt is being read. A request is admitted only when its turn comes, so that it finds the
  /// prefixes of those before it.
  Sequence* next_prompt() {
    for (Sequence& sequence : roster.sequences) {
      if (sequence.prompt_left() > 1) return &sequence;
    }
    Sequence* admitted = roster.admit();
    while (admitted != nullptr && admitted->prompt_left() == 1) admitted = roster.admit();
    return admitted;
  }

  /// A token of every sequence that wants more, a chunk of one prompt, or the former with some short prompts.
  std::vector<Run> next_runs() {
    constexpr int64_t kLeastCostInRows = 128;
    Sequence* prompt = next_prompt();
    if (prompt == nullptr) return decoding_runs();
    const int64_t decoding = options.interleave ? std::ranges::count_if(roster.sequences, &Sequence::is_decoding) : 0;
    int64_t room = Stepper::kMostPackedRows - decoding;
    if (options.interleave && stepper.cache().shape().states.empty() && is_short(*prompt) && room > decoding) {
      std::vector<Run> runs = decoding_runs();
      while (prompt != nullptr && is_short(*prompt)) {
        runs.push_back(next_run(*prompt, std::min(prompt->prompt_left(), room)));
        room -= std::ssize(runs.back().tokens);
        prompt = room > 0 ? next_prompt() : nullptr;
      }
      return runs;
    }
    const int64_t turn = stepper.max_rows() / (decoding > 0 ? 2 : 1);
    if (decoding > 0 && rows_since_decoding >= turn) return decoding_runs();
    const int64_t count = std::min(prompt->prompt_left(), turn);
    rows_since_decoding += std::max(count, kLeastCostInRows);
    return {next_run(*prompt, count)};
  }

  /// Takes the pages for the next token of every sequence. Where the cache is full, the newest request gives way.
  void reserve_for_decoding() {
    for (Sequence& sequence : roster.sequences) {
      while (sequence.is_decoding() && !roster.reserve(sequence, sequence.queued + 1)) {
        if (in_flight.empty()) roster.preempt_newest();
        deliver_all();
      }
    }
  }

  /// Masks depend on every token so far. The host waits for those, and works the masks out, while the GPU is busy with
  /// the step's logits.
  void fill_masks(const StepInFlight& step, std::span<Draw> draws) {
    constexpr size_t kFewestForThreads = 4;
    std::vector<size_t> rows;
    for (size_t row = 0; row < draws.size(); ++row) {
      if (step.takers[row].second && step.takers[row].second->request.mask) rows.push_back(row);
    }
    if (rows.empty()) return;
    deliver_all();
    std::erase_if(rows,
                  [&](size_t row) { return roster.sequences[step.takers[row].first].job != step.takers[row].second; });
    const size_t words = ceil_div(vocabulary, 32);
    masks.assign(rows.size() * words, 0);
    const auto fill = [&](int64_t i) {
      const auto mask = std::span(masks).subspan(i * words, words);
      if (step.takers[rows[i]].second->request.mask(mask)) draws[rows[i]].mask = mask;
    };
    if (rows.size() >= kFewestForThreads) {
      parallel_for(std::ssize(rows), fill);
    } else {
      for (int64_t i = 0; i < std::ssize(rows); ++i) fill(i);
    }
    for (const size_t row : rows) {
      if (draws[row].mask.empty()) roster.finish(roster.sequences[step.takers[row].first], FinishReason::kCancelled);
    }
  }

  void submit_step(std::span<const Run> runs) {
    StepInFlight step;
    bool steered = false;
    for (const Run& run : runs) {
      const JobPtr& job =
          step.takers.emplace_back(run.place, run.sampling != nullptr ? roster.sequences[run.place].job : nullptr)
              .second;
      steered |= job && job->is_steered();
    }
    if (steered) {
      stepper.hold_logits(runs);
      std::vector<Draw> draws(runs.size());
      for (size_t row = 0; row < runs.size(); ++row) {
        if (const JobPtr& job = step.takers[row].second)
          draws[row] = {&job->request, runs[row].place, runs[row].position + std::ssize(runs[row].tokens)};
      }
      fill_masks(step, draws);
      std::tie(step.tokens, step.scores) = stepper.steerer().draw(draws);
    } else {
      step.tokens = stepper.sample(runs);
    }
    in_flight.push_back(std::move(step));
  }

  void deliver_oldest() {
    const StepInFlight step = std::move(in_flight.front());
    in_flight.pop_front();
    std::vector<int32_t> latest(roster.sequences.size());
    gpu::finish_read(step.tokens, std::as_writable_bytes(std::span(latest)));
    std::vector<Scores> scores;
    if (step.scores) scores = Steerer::read_scores(step.scores, std::ssize(step.takers));
    for (size_t row = 0; row < step.takers.size(); ++row) {
      const auto& [place, job] = step.takers[row];
      if (!job || roster.sequences[place].job != job) continue;  // It ran past its stop.
      if (job->request.on_scores) {
        scores[row].top.resize(std::min<int64_t>(job->request.top_scores, vocabulary));
        job->request.on_scores(scores[row]);
      }
      deliver(roster.sequences[place], latest[place]);
    }
  }

  void deliver_all() {
    while (!in_flight.empty()) deliver_oldest();
  }

  void deliver(Sequence& sequence, int32_t token) {
    if (token < 0) fail("the model's logits are not finite; its weights may be damaged");
    const Request& request = sequence.job->request;
    sequence.tokens.push_back(token);
    if (std::ranges::find(request.stop_tokens, token) != request.stop_tokens.end()) {
      roster.finish(sequence, FinishReason::kStop);
    } else if (request.on_token && !request.on_token(token)) {
      roster.finish(sequence, FinishReason::kCancelled);
    } else if (std::ssize(sequence.tokens) == sequence.job->limit) {
      roster.finish(sequence, FinishReason::kLength);
    }
  }

  /// How many rows a step should have, to check a guess at the sequence's next tokens. 1 if that would not pay.
  /// A step of 4 rows costs under two of one row, and a step of 16 under four; a long repeat is likely to go on.
  [[nodiscard]] int64_t rows_to_speculate(Sequence& sequence) {
    const Job* job = sequence.job.get();
    if (job == nullptr || sequence.tokens.size() == job->request.prompt.size() || job->is_steered()) return 1;
    // Each guess needs a slot for its recurrent states.
    const bool recurrent = !stepper.cache().shape().states.empty();
    if (recurrent && roster.sequences.size() > 1) return 1;
    const int64_t repeated = sequence.drafter.follow(sequence.tokens);
    const int64_t rows = repeated >= 24 && gpu::capabilities().matrix_size > 0 && !recurrent ? 16
                         : repeated >= 10                                                    ? 4
                                                                                             : 1;
    return std::ssize(sequence.tokens) + rows <= job->limit ? rows : 1;
  }

  /// Draws after the latest token and after each guess, and keeps the draws up to the first wrong guess. They are the
  /// draws of plain decoding, since their randomness depends on the position alone. False if no step ran.
  bool speculate() {
    Sequence* alone = options.speculate ? roster.alone() : nullptr;
    if (alone == nullptr || rows_to_speculate(*alone) == 1) return false;
    Sequence& sequence = *alone;
    deliver_all();
    const int64_t rows = rows_to_speculate(sequence);
    if (rows == 1 || !roster.reserve(sequence, sequence.queued + rows)) return false;
    std::vector<int32_t> tokens{sequence.tokens.back()};
    while (std::ssize(tokens) < rows) tokens.push_back(sequence.drafter.guess(sequence.tokens, std::ssize(tokens) - 1));
    Run run = sequence.memory.run(sequence.queued, tokens, /*guesses=*/true);
    run.sampling = &sequence.job->request.sampling;
    tokens_computed += rows;
    const std::vector<int32_t> drawn = stepper.sample_each(run);
    for (int64_t row = 0; row < rows && sequence.job && tokens[row] == sequence.tokens.back(); ++row) {
      ++sequence.queued;
      deliver(sequence, drawn[row]);
    }
    return true;
  }

  /// Submits a step if there is one, and tells how many may then stay in flight.
  size_t advance() {
    if (speculate()) return 0;
    reserve_for_decoding();
    const std::vector<Run> runs = next_runs();
    if (runs.empty()) return 0;
    const Sequence& first = roster.sequences[runs[0].place];
    // A first token is delivered at once, unless that holds others up. The step after it compiles beside this one.
    const bool ends_prompt = runs[0].tokens.size() > 1 && runs[0].sampling != nullptr;
    const bool hurried = ends_prompt && !(options.interleave && roster.alone() == nullptr);
    if (hurried && first.is_decoding()) stepper.expect_decoding(runs[0], first.job->is_steered());
    submit_step(runs);
    return hurried ? 0 : std::max(lookahead, gpu::steps_during_read());
  }

  [[nodiscard]] bool delivery_is_due() const { return in_flight.size() > may_stay_in_flight; }

  void check_idle() const {
    if (roster.busy()) fail("the model is busy with a request");
  }

  /// Empties a sequence for work outside any request, with room for this many tokens.
  SequenceMemory& borrow(int64_t place, int64_t tokens, const StateValues& start = {}) {
    check_idle();
    if (start) check_start(start);
    Sequence& sequence = roster.sequences[place];
    sequence.clear();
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
  if (options.cache_tokens != 0 && options.cache_tokens < options.context)
    fail("a cache of {} tokens cannot hold a context of {}", options.cache_tokens, options.context);
  state_ = std::make_unique<State>(options, model);
}

Scheduler::~Scheduler() = default;

void Scheduler::submit(Request request) {
  state_->check_ids(request.prompt, context() - 1);
  check_sampling(request.sampling);
  if (request.start) state_->check_start(request.start);
  for (const auto& [id, bias] : request.logit_bias) {
    state_->check_ids({&id, 1}, 1);
    if (!std::isfinite(bias)) fail("the bias of the token {} is not finite", id);
  }
  if (request.top_scores < 0 || request.top_scores > Scores::kMostTop)
    fail("0 to {} of the likeliest tokens can be scored, not {}", Scores::kMostTop, request.top_scores);
  state_->roster.add(std::move(request));
}

bool Scheduler::step() {
  State& state = *state_;
  state.roster.drop_cancelled();
  if (!state.delivery_is_due()) state.may_stay_in_flight = state.advance();
  while (state.delivery_is_due() && gpu::can_finish(state.in_flight.front().tokens)) state.deliver_oldest();
  return state.roster.busy() || !state.in_flight.empty();
}

bool Scheduler::compile_ahead() {
  state_->check_idle();
  return state_->stepper.compile_ahead();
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
  const Sequence* sequence = state_->roster.admit();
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

Load Scheduler::load() const { return state_->roster.load(); }

int64_t Scheduler::tokens_computed() const { return state_->tokens_computed; }

int64_t Scheduler::dispatches_per_step() const { return state_->stepper.latest_dispatches(); }

}  // namespace weft::generate
