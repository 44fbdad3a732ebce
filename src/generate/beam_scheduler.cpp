#include "generate/beam_scheduler.h"

#include <algorithm>
#include <deque>
#include <random>
#include <utility>

#include "base/fail.h"
#include "generate/beam_stepper.h"
#include "generate/pages.h"
#include "gpu/reads.h"

namespace weft::generate {
namespace {

using array::BeamReport;
using nn::kPageTokens;

struct Job {
  BeamRequest request;
  std::minstd_rand seeds{static_cast<uint32_t>(request.sampling.seed ^ request.sampling.seed >> 32)};
  int32_t first_hypothesis = 0;
  int32_t position = 0;  // Of the next step to submit.
  std::vector<int32_t> source_pages, target_pages;
  bool running = false, finished = false;

  struct Link {
    int32_t token, parent;
  };
  std::vector<Link> trail;  // [position, beam]
  std::optional<Link> best;
  int64_t best_position = 0;

  /// A page holds the keys of all beams, for a whole number of positions.
  [[nodiscard]] int64_t page_positions() const { return kPageTokens / request.beams; }
  [[nodiscard]] int64_t most_pages() const {
    return std::max(ceil_div(std::ssize(request.source), kPageTokens), ceil_div(request.max_tokens, page_positions()));
  }
  [[nodiscard]] SearchMode mode() const { return {request.beams, request.sampling}; }

  [[nodiscard]] std::vector<int32_t> tokens_to(Link link, int64_t last) const {
    std::vector<int32_t> tokens(last + 1, link.token);
    while (last-- > 0) {
      link = trail[last * request.beams + link.parent];
      tokens[last] = link.token;
    }
    return tokens;
  }
};
using JobPtr = std::shared_ptr<Job>;

/// A step whose reports the host has yet to read.
struct Flight {
  gpu::ReadbackPtr readback;
  std::vector<JobPtr> jobs;
};

/// Each cache may take a quarter of the device's memory.
int64_t page_budget(const models::EncoderDecoder& model) {
  const gpu::Capabilities& caps = gpu::capabilities();
  const int64_t page_bytes = kPageTokens * model.decoder.heads * model.decoder.head_dim * 2;
  const int64_t memory = caps.info.memory_bytes > 0 ? static_cast<int64_t>(caps.info.memory_bytes) : int64_t{4} << 30;
  return std::min(caps.max_binding_bytes, memory / 4 / (2 * std::ssize(model.decoder.blocks))) / page_bytes;
}

/// A pool whose cache doubles, since hundreds of sentences ask for pages at once.
class Pages {
 public:
  Pages(nn::KvCache& cache, int64_t budget) : cache_(cache), pool_(cache), budget_(budget) {}

  void extend(std::vector<int32_t>& table, int64_t pages) {
    in_use_ += pages - std::ssize(table);
    if (in_use_ > cache_.pages()) cache_.grow(std::max(in_use_, std::min(ceil_pow2(in_use_), budget_)));
    pool_.extend(table, pages * kPageTokens);
  }

  void release(std::vector<int32_t>& table) {
    in_use_ -= std::ssize(table);
    pool_.shorten(table, 0);
  }

 private:
  nn::KvCache& cache_;
  PagePool pool_;
  int64_t budget_, in_use_ = 0;
};

}  // namespace

struct BeamScheduler::State {
  std::shared_ptr<models::EncoderDecoder> model;
  SearchSettings settings;
  BeamStepper stepper{model, settings};
  int64_t budget = page_budget(*model);
  int64_t promised = 0;  // The pages that the running jobs could come to need in either cache.
  Pages source_pages{stepper.sources, budget}, target_pages{stepper.targets, budget};
  std::deque<JobPtr> waiting;
  std::vector<JobPtr> running;
  std::vector<int32_t> free_places;  // First hypotheses.
  std::deque<Flight> flights;
  int64_t unfinished = 0;
  bool awaits_report = false;  // Which a browser could not wait for.

  void admit() {
    if (waiting.empty()) return;
    if (running.empty()) {
      stepper.set_mode(waiting.front()->mode());
      free_places.clear();
      const int64_t beams = stepper.mode().beams;
      for (int64_t place = stepper.max_rows() / beams; place-- > 0;)
        free_places.push_back(static_cast<int32_t>(place * beams));
    }
    // The encoder is quicker on many sentences at once.
    if (free_places.size() < std::min(waiting.size(), running.size() / 8)) return;
    std::vector<SourceRun> runs;
    for (; !waiting.empty() && !free_places.empty(); waiting.pop_front()) {
      Job& job = *waiting.front();
      if (!running.empty() && (job.mode() != stepper.mode() || promised + job.most_pages() > budget)) break;
      promised += job.most_pages();
      job.running = true;
      job.first_hypothesis = free_places.back();
      free_places.pop_back();
      source_pages.extend(job.source_pages, ceil_div(std::ssize(job.request.source), kPageTokens));
      runs.push_back({job.first_hypothesis, job.request.source, job.source_pages});
      running.push_back(waiting.front());
    }
    if (runs.empty()) return;
    stepper.expect(std::ssize(running));
    stepper.encode(runs);
  }

  BeamStepper::Step next_step(Job& job) {
    const BeamRequest& request = job.request;
    const int32_t position = job.position++;
    target_pages.extend(job.target_pages, position / job.page_positions() + 1);
    BeamStepper::Step step{};
    step[array::kFirstHypothesis] = job.first_hypothesis;
    step[array::kPosition] = position;
    step[array::kFirstSlot] =
        static_cast<int32_t>(job.target_pages.back() * kPageTokens + position % job.page_positions() * request.beams);
    step[array::kLastSource] = static_cast<int32_t>(request.source.size()) - 1;
    step[array::kStartToken] = request.start_token;
    step[array::kForcedToken] = position == 0 ? request.first_token.value_or(-1) : -1;
    if (job.position == request.max_tokens && settings.last_token) step[array::kForcedToken] = *settings.last_token;
    step[array::kLimit] = static_cast<int32_t>(request.max_tokens);
    step[array::kSeed] = static_cast<int32_t>(job.seeds());
    return step;
  }

  void launch() {
    std::vector<BeamStepper::Step> steps;
    steps.reserve(running.size());
    for (const JobPtr& job : running) steps.push_back(next_step(*job));
    flights.push_back({stepper.decode(std::move(steps)), running});
    for (const JobPtr& job : running) {
      if (job->position == job->request.max_tokens) retire(*job);
    }
  }

  /// Work runs in order, so its place and its pages may go to another job at once.
  void retire(Job& job) {
    if (!std::exchange(job.running, false)) return;
    source_pages.release(job.source_pages);
    target_pages.release(job.target_pages);
    free_places.push_back(job.first_hypothesis);
    promised -= job.most_pages();
  }

  void collect() {
    const Flight flight = std::move(flights.front());
    flights.pop_front();
    const size_t beams = flight.jobs[0]->request.beams;
    std::vector<BeamReport> reports(flight.jobs.size() * beams);
    gpu::finish_read(flight.readback, std::as_writable_bytes(std::span(reports)));
    for (size_t i = 0; i < flight.jobs.size(); ++i) {
      if (!flight.jobs[i]->finished) deliver(*flight.jobs[i], std::span(reports).subspan(i * beams, beams));
    }
  }

  void deliver(Job& job, std::span<const BeamReport> reports) {
    const BeamReport& first = reports[0];
    if (first.status == BeamReport::kNotFinite) fail("the model's logits are not finite: its weights may be damaged");
    const auto beams = static_cast<int32_t>(reports.size());
    const int64_t position = std::ssize(job.trail) / beams;
    for (const BeamReport& report : reports) job.trail.push_back({report.token, report.parent});
    if (first.new_best >= 0) {
      job.best = {first.new_best / beams, first.new_best % beams};
      job.best_position = position;
    }
    const auto& on_token = job.request.on_token;
    if (first.status == BeamReport::kRunning) {
      if (beams == 1 && on_token && !on_token(first.token))
        finish(job, job.tokens_to(job.trail.back(), position), FinishReason::kCancelled);
      return;
    }
    if (!job.best) fail("the model's generation settings ban every token");
    std::vector<int32_t> tokens = job.tokens_to(*job.best, job.best_position);
    const bool stopped = std::ranges::count(settings.rules.stop_tokens, tokens.back()) > 0;
    const bool cut = !stopped || (std::ssize(tokens) == job.request.max_tokens && settings.last_token);
    if (stopped) tokens.pop_back();
    if (!stopped && beams == 1 && on_token) on_token(tokens.back());
    finish(job, std::move(tokens), cut ? FinishReason::kLength : FinishReason::kStop);
  }

  void finish(Job& job, std::vector<int32_t> tokens, FinishReason reason) {
    job.finished = true;
    --unfinished;
    retire(job);
    job.request.on_finish(std::move(tokens), reason);
  }

  /// A finished sentence runs on until the host hears of it, so the host leads by no more than it needs to.
  [[nodiscard]] size_t steps_ahead() const {
    if (running.empty() || gpu::capabilities().info.kind == "software") return 0;
    return std::max<size_t>(std::ssize(running) * stepper.mode().beams <= 64 ? 2 : 1, gpu::steps_during_read());
  }
};

BeamScheduler::BeamScheduler(const std::shared_ptr<models::EncoderDecoder>& model, const SearchSettings& settings)
    : state_(new State{model, settings}) {}

BeamScheduler::~BeamScheduler() = default;

void BeamScheduler::submit(BeamRequest request) {
  const models::EncoderDecoder& model = *state_->model;
  const Sampling& how = request.sampling;
  if (request.source.empty() || std::ssize(request.source) > model.max_source)
    fail("the model takes from 1 to {} tokens, not {}", model.max_source, request.source.size());
  for (const int32_t id : request.source) {
    if (id < 0 || id >= model.encoder.vocabulary)
      fail("the token {} is not among the model's {}", id, model.encoder.vocabulary);
  }
  if (request.max_tokens < 1 || request.max_tokens > model.max_target)
    fail("the model gives from 1 to {} tokens, not {}", model.max_target, request.max_tokens);
  if (request.beams < 1 || request.beams > (how.temperature > 0 ? 1 : array::BeamSearch::kMostBeams))
    fail("a search has from 1 to {} beams, and sampling has 1, not {}", array::BeamSearch::kMostBeams, request.beams);
  if (!(how.temperature >= 0 && how.top_k >= 0 && how.top_p > 0 && how.top_p <= 1 && how.min_p >= 0 && how.min_p <= 1))
    fail("the sampling settings are out of range");
  if (!(how.repeat_penalty >= 1)) fail("this model takes a repeat penalty of 1 or more, not {}", how.repeat_penalty);
  state_->waiting.push_back(std::make_shared<Job>(std::move(request)));
  ++state_->unfinished;
}

bool BeamScheduler::step() {
  State& state = *state_;
  const auto drop_retired = [&] { std::erase_if(state.running, [](const JobPtr& job) { return !job->running; }); };
  if (!std::exchange(state.awaits_report, false)) {
    state.admit();
    if (!state.running.empty()) state.launch();
  }
  drop_retired();
  // Steps that ran past the last stop are read during the next request, when they cost no wait.
  while (state.unfinished > 0 && state.flights.size() > state.steps_ahead()) {
    state.awaits_report = !gpu::can_finish(state.flights.front().readback);
    if (state.awaits_report) break;
    state.collect();
  }
  drop_retired();
  return state.unfinished > 0;
}

int64_t BeamScheduler::waiting() const { return std::ssize(state_->waiting); }
int64_t BeamScheduler::max_rows() const { return state_->stepper.max_rows(); }
int64_t BeamScheduler::dispatches_per_step() const { return state_->stepper.latest_dispatches(); }

}  // namespace weft::generate
