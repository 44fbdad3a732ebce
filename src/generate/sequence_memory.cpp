#include "generate/sequence_memory.h"

#include <numeric>
#include <ranges>
#include <utility>

namespace weft::generate {
namespace {

using nn::kPageTokens;

/// Chat templates end a prompt with a few tokens that they leave out once the turn is past.
constexpr int64_t kTokensAfterCheckpoint = 8;

}  // namespace

SequenceMemory::SequenceMemory(PagePools& pools, int64_t place, int32_t state_slots)
    : pools_(pools), place_(place), window_(pools.cache.shape().window()), free_slots_(state_slots) {
  std::iota(free_slots_.begin(), free_slots_.end(), 1 + place * state_slots);
}

int64_t SequenceMemory::first_page_seen_from(int64_t position) const {
  return std::max<int64_t>(position - window_ + 1, 0) / kPageTokens;
}

bool SequenceMemory::holds_window_before(int64_t position) const {
  const int64_t first = first_page_seen_from(position), end = ceil_div(position, kPageTokens);
  return window_ == 0 ||
         std::ranges::count_if(held_, [&](int64_t page) { return page >= first && page < end; }) == end - first;
}

bool SequenceMemory::may_write_at(int64_t position) const {
  const int64_t page = position / kPageTokens;
  if (position % kPageTokens == 0 || pages_.empty()) return true;
  return !pools_.full.is_shared(pages_[page]) && (window_ == 0 || !pools_.windowed.is_shared(window_pages_[page]));
}

int64_t SequenceMemory::resumable(int64_t position) const {
  std::vector<int64_t> candidates{checkpoint_, position, position - position % kPageTokens};
  if (!pools_.cache.shape().states.empty()) {
    const auto kept = std::views::keys(states_);
    candidates.assign(kept.begin(), kept.end());
  }
  int64_t latest = 0;
  for (const int64_t candidate : candidates) {
    if (candidate <= position && holds_window_before(candidate) && may_write_at(candidate))
      latest = std::max(latest, candidate);
  }
  return latest;
}

void SequenceMemory::rewind(int64_t position) {
  planned_.clear();
  source_ = nullptr;
  pools_.full.shorten(pages_, position);
  for (; !held_.empty() && held_.back() * kPageTokens >= position; held_.pop_back())
    pools_.windowed.give_back(window_pages_[held_.back()]);
  std::erase_if(states_, [&](const auto& state) {
    if (state.first == position && position > 0) return false;
    free_slots_.push_back(state.second);
    return true;
  });
}

void SequenceMemory::adopt(const PrefixCache::Match& match) {
  rewind(0);
  for (const int32_t page : match.pages) pages_.push_back(pools_.full.share(page));
  source_ = match.snapshot;
  if (window_ == 0) return;
  window_pages_.assign(first_page_seen_from(match.tokens), 0);
  for (const int32_t page : match.snapshot->window_pages) {
    held_.push_back(std::ssize(window_pages_));
    window_pages_.push_back(pools_.windowed.share(page));
  }
}

void SequenceMemory::resume(int64_t position, int64_t prompt_length, const std::vector<float>* start) {
  checkpoint_ = std::max(position, prompt_length - kTokensAfterCheckpoint);
  reserve(prompt_length);
  if (position == 0 && start != nullptr) pools_.cache.write_states(take_slot(0, 0), *start);
}

void SequenceMemory::plan_snapshots(int64_t position, int64_t branch) {
  if (!pools_.prefixes->needs_snapshots()) return;
  const int64_t last = checkpoint_ - checkpoint_ % kPageTokens;
  if (branch > position && branch < last) planned_.push_back(branch);
  if (last > position) planned_.push_back(last);
}

void SequenceMemory::publish(std::span<const int32_t> tokens) {
  if (!pools_.prefixes->needs_snapshots()) return pools_.prefixes->insert(tokens, pages_, nullptr);
  for (const auto& snapshot : std::exchange(taken_, {}))
    pools_.prefixes->insert(tokens.first(snapshot->position), pages_, snapshot);
}

int64_t SequenceMemory::pages_missing(int64_t tokens) const {
  if (pools_.cache.shape().attention.empty()) return 0;
  return std::max<int64_t>(ceil_div(tokens, kPageTokens) - std::ssize(pages_), 0);
}

void SequenceMemory::reserve(int64_t tokens) {
  if (pages_missing(tokens) > 0) pools_.full.extend(pages_, tokens);
}

void SequenceMemory::take_snapshots(Run& run) {
  const int64_t end = run.position + std::ssize(run.tokens);
  for (; !planned_.empty() && planned_.front() <= end; planned_.erase(planned_.begin())) {
    const int64_t position = planned_.front();
    std::span<const int32_t> window;
    if (window_ > 0) window = run.window_pages.first(position / kPageTokens).subspan(first_page_seen_from(position));
    const PrefixCache::SnapshotPtr snapshot = pools_.prefixes->new_snapshot(position, window);
    if (!snapshot) continue;
    taken_.push_back(snapshot);
    if (!run.target_slots.empty()) run.target_slots[position - run.position - 1] = snapshot->state_slot;
  }
}

void SequenceMemory::slide_window(int64_t position, int64_t end) {
  // A page to spare lets the sequence go back over what ran past a stop.
  const int64_t first = first_page_seen_from(position), last = (end - 1) / kPageTokens;
  std::erase_if(held_, [&](int64_t page) {
    const bool for_checkpoint = page >= first_page_seen_from(checkpoint_) && page * kPageTokens < checkpoint_;
    if (page <= last && (page >= first - 1 || for_checkpoint)) return false;
    pools_.windowed.give_back(window_pages_[page]);
    return true;
  });
  const int64_t next = held_.empty() ? first : std::max(first, held_.back() + 1);
  window_pages_.resize(last + 1);
  pools_.windowed.reserve(last + 1 - next);
  for (int64_t page = next; page <= last; ++page) {
    window_pages_[page] = pools_.windowed.take();
    held_.push_back(page);
  }
}

int32_t SequenceMemory::take_slot(int64_t position, int64_t source) {
  if (free_slots_.empty()) {
    const auto oldest = std::ranges::find_if(
        states_, [&](const auto& state) { return state.first != checkpoint_ && state.first != source; });
    free_slots_.push_back(states_.extract(oldest).mapped());
  }
  const int32_t slot = free_slots_.back();
  free_slots_.pop_back();
  return states_[position] = slot;
}

Run SequenceMemory::run(int64_t position, std::span<const int32_t> tokens, bool guesses) {
  const int64_t end = position + std::ssize(tokens);
  reserve(end);
  if (window_ > 0) slide_window(position, end);
  Run run{.place = place_, .tokens = tokens, .position = position, .pages = pages_, .window_pages = window_pages_};
  const bool recurrent = !pools_.cache.shape().states.empty();
  if (recurrent) run.target_slots.assign(tokens.size(), -1);
  take_snapshots(run);
  if (!recurrent) return run;

  while (!states_.empty() && states_.rbegin()->first > position)  // After wrong guesses.
    free_slots_.push_back(states_.extract(states_.rbegin()->first).mapped());
  if (const auto source = states_.find(position); source != states_.end()) run.source_slot = source->second;
  if (source_ && source_->position == position) {
    run.source_slot = source_->state_slot;
  } else {
    source_ = nullptr;
  }
  if (run.target_slots.back() >= 0) source_ = taken_.back();
  for (int64_t after = position + 1; after <= end; ++after) {
    int32_t& slot = run.target_slots[after - position - 1];
    if (slot < 0 && (guesses || after == end || after == checkpoint_)) slot = take_slot(after, position);
  }
  return run;
}

std::vector<float> SequenceMemory::read_states(int64_t position) const {
  return pools_.cache.read_states(states_.at(position));
}

}  // namespace weft::generate
