#include "generate/sequence_memory.h"

#include <numeric>
#include <ranges>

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

int64_t SequenceMemory::resumable(int64_t position) const {
  std::vector<int64_t> candidates{checkpoint_, position};
  if (!pools_.cache.shape().states.empty()) {
    const auto kept = std::views::keys(states_);
    candidates.assign(kept.begin(), kept.end());
  }
  int64_t latest = 0;
  for (const int64_t candidate : candidates) {
    if (candidate <= position && holds_window_before(candidate)) latest = std::max(latest, candidate);
  }
  return latest;
}

void SequenceMemory::resume(int64_t position, int64_t prompt_length, const std::vector<float>* start) {
  checkpoint_ = std::max(position, prompt_length - kTokensAfterCheckpoint);
  if (!pools_.cache.shape().attention.empty()) {
    pools_.full.shorten(pages_, position);
    pools_.full.extend(pages_, prompt_length);
  }
  for (; !held_.empty() && held_.back() * kPageTokens >= position; held_.pop_back())
    pools_.windowed.give_back(window_pages_[held_.back()]);
  std::erase_if(states_, [&](const auto& state) {
    if (state.first == position && position > 0) return false;
    free_slots_.push_back(state.second);
    return true;
  });
  if (position == 0 && start != nullptr) pools_.cache.write_states(take_slot(0, 0), *start);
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
  if (!pools_.cache.shape().attention.empty()) pools_.full.extend(pages_, end);
  if (window_ > 0) slide_window(position, end);
  Run run{.place = place_, .tokens = tokens, .position = position, .pages = pages_, .window_pages = window_pages_};
  if (pools_.cache.shape().states.empty()) return run;

  while (!states_.empty() && states_.rbegin()->first > position)  // After wrong guesses.
    free_slots_.push_back(states_.extract(states_.rbegin()->first).mapped());
  if (const auto source = states_.find(position); source != states_.end()) run.source_slot = source->second;
  for (int64_t after = position + 1; after <= end; ++after)
    run.target_slots.push_back(guesses || after == end || after == checkpoint_ ? take_slot(after, position) : -1);
  return run;
}

std::vector<float> SequenceMemory::read_states(int64_t position) const {
  return pools_.cache.read_states(states_.at(position));
}

}  // namespace weft::generate
