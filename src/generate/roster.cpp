#include "generate/roster.h"

#include <utility>

namespace weft::generate {
namespace {

using nn::kPageTokens;

int64_t most_pages(const SchedulerOptions& options) {
  return options.cache_tokens > 0 ? ceil_div(options.cache_tokens, kPageTokens) : INT32_MAX;
}

bool is_cancelled(const JobPtr& job) { return job && job->request.cancelled && job->request.cancelled(); }

}  // namespace

int64_t Sequence::reusable(const Request& next) const {
  if (next.start != start) return 0;
  return memory.resumable(std::min<int64_t>(
      {std::ranges::mismatch(tokens, next.prompt).in1 - tokens.begin(), queued, std::ssize(next.prompt) - 1}));
}

void Sequence::clear() {
  queued = 0;
  memory.rewind(0);
}

int32_t Roster::snapshots(const SchedulerOptions& options) {
  return options.shared_tokens > 0 ? std::max<int32_t>(options.max_sequences / 2, 4) : 0;
}

Roster::Roster(Stepper& stepper, const SchedulerOptions& options)
    : stepper_(stepper), options_(options), pools_{stepper.cache()} {
  sequences.reserve(options.max_sequences);
  for (int64_t place = 0; place < options.max_sequences; ++place)
    sequences.push_back({SequenceMemory(pools_, place, stepper.slots_each())});
  if (options.shared_tokens == 0) return;
  const nn::CacheShape& shape = pools_.cache.shape();
  pools_.prefixes.emplace(shape, pools_.full, pools_.windowed, 1 + stepper.slots_each() * options.max_sequences,
                          snapshots(options));
  const int64_t pages = std::min(ceil_div(options.shared_tokens, kPageTokens), most_pages(options));
  pools_.cache.grow(pages);
  pools_.cache.grow(std::min(pages, options.max_sequences * (shape.window() / kPageTokens + 2)), /*windowed=*/true);
}

void Roster::add(Request request) {
  const int64_t length = std::ssize(request.prompt), room = options_.context - length;
  const int64_t limit = length + (request.max_tokens > 0 ? std::min(request.max_tokens, room) : room);
  waiting_.push_back(std::make_shared<Job>(std::move(request), length, limit));
}

Sequence* Roster::admit() {
  if (waiting_.empty() || running_ == std::ssize(sequences)) return nullptr;
  Request& request = waiting_.front()->request;
  const int64_t length = std::ssize(request.prompt);
  const auto merit = [&](const Sequence& s) { return std::pair(s.job ? -1 : s.reusable(request), -s.admitted); };
  Sequence& sequence = *std::ranges::max_element(sequences, {}, merit);
  const bool shares = pools_.prefixes && !request.start;
  const auto match = shares ? pools_.prefixes->find(std::span(request.prompt).first(length - 1)) : PrefixCache::Match();
  sequence.queued = sequence.reusable(request);
  if (match.tokens > sequence.queued) {
    sequence.memory.adopt(match);
    sequence.queued = match.tokens;
  } else {
    sequence.memory.rewind(sequence.queued);
  }
  sequence.tokens = request.prompt;
  sequence.start = request.start;
  // A page to spare for each of the others keeps it from being sent back at once.
  const int64_t missing = sequence.memory.pages_missing(length);
  if (missing > 0 && !make_room(missing + running_, sequence)) return nullptr;

  if (running_ == 0 && waiting_.size() == 1)
    pools_.full.reserve(missing, sequence.memory.pages_missing(waiting_.front()->limit) - missing);

  sequence.job = std::move(waiting_.front());
  waiting_.pop_front();
  ++running_;
  sequence.admitted = ++admissions_;
  sequence.drafter = {};
  sequence.memory.resume(sequence.queued, length, request.start.get());
  if (shares) sequence.memory.plan_snapshots(sequence.queued, match.known);
  if (sequence.job->is_steered())
    stepper_.steerer().start(&sequence - sequences.data(), request, sequence.job->prompt_length);
  if (request.on_start) std::exchange(request.on_start, {})(sequence.queued);
  return &sequence;
}

bool Roster::make_room(int64_t pages, const Sequence& keeper) {
  if (options_.shared_tokens == 0 && options_.cache_tokens == 0) return true;  // The pool grows by itself.
  const auto drop_prefixes = [&](bool even_held) {
    while (pools_.full.spare() < pages && pools_.prefixes && pools_.prefixes->drop_one(even_held)) {
    }
    return pools_.full.spare() >= pages;
  };
  while (!drop_prefixes(/*even_held=*/false)) {
    const auto age = [&](const Sequence& s) {
      return s.job || &s == &keeper || s.memory.pages_missing(1) > 0 ? INT64_MAX : s.admitted;
    };
    Sequence& oldest = *std::ranges::min_element(sequences, {}, age);
    if (age(oldest) != INT64_MAX) {
      oldest.clear();
      continue;
    }
    // Growing copies the whole cache, so it takes some pages ahead.
    const int64_t needed = pools_.full.in_use() + pages, grown = std::min(needed + needed / 4, most_pages(options_));
    if (grown > pools_.cache.pages()) pools_.cache.grow(grown);
    // A held leaf can keep a parent that no one holds, where two sequences computed the same page.
    return drop_prefixes(/*even_held=*/running_ <= (keeper.job ? 1 : 0));
  }
  return true;
}

bool Roster::reserve(Sequence& sequence, int64_t tokens) {
  const int64_t missing = sequence.memory.pages_missing(tokens);
  if (missing > 0 && !make_room(missing, sequence)) return false;
  sequence.memory.reserve(tokens);
  return true;
}

void Roster::publish(Sequence& sequence) {
  if (pools_.prefixes && !sequence.start) sequence.memory.publish(std::span(sequence.tokens).first(sequence.queued));
}

JobPtr Roster::vacate(Sequence& sequence) {
  sequence.queued = std::min<int64_t>(sequence.queued, std::ssize(sequence.tokens));
  publish(sequence);
  --running_;
  return std::move(sequence.job);
}

void Roster::finish(Sequence& sequence, FinishReason reason) {
  const JobPtr job = vacate(sequence);
  if (job->request.on_finish) job->request.on_finish(reason);
}

void Roster::drop_cancelled() {
  for (Sequence& sequence : sequences) {
    if (is_cancelled(sequence.job)) finish(sequence, FinishReason::kCancelled);
  }
  for (size_t i = waiting_.size(); i-- > 0;) {
    if (!is_cancelled(waiting_[i])) continue;
    const JobPtr job = waiting_[i];
    waiting_.erase(waiting_.begin() + i);
    if (job->request.on_finish) job->request.on_finish(FinishReason::kCancelled);
  }
}

void Roster::preempt_newest() {
  Sequence& sequence =
      *std::ranges::max_element(sequences, {}, [](const Sequence& s) { return s.job ? s.admitted : -1; });
  sequence.job->request.prompt = sequence.tokens;
  waiting_.push_front(vacate(sequence));
  sequence.clear();
  ++preemptions_;
}

Sequence* Roster::alone() {
  if (running_ != 1 || !waiting_.empty()) return nullptr;
  return &*std::ranges::find_if(sequences, [](const Sequence& s) { return s.job != nullptr; });
}

Load Roster::load() const { return {running_, std::ssize(waiting_), pools_.full.in_use() * kPageTokens, preemptions_}; }

}  // namespace weft::generate
