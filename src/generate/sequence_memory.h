// What one sequence holds in the cache, and the positions to which it can go back.
//
// Full attention can go back anywhere. A window has dropped its old keys, and a recurrent state cannot be undone. So
// both keep enough for the last few positions, and for a checkpoint near the end of the prompt, which serves a repeated
// prompt and a chat whose template rewrites the last reply.
#pragma once

#include <map>

#include "generate/prefix_cache.h"
#include "generate/stepper.h"

namespace weft::generate {

struct PagePools {
  nn::KvCache& cache;
  PagePool full{cache}, windowed{cache, true};
  std::optional<PrefixCache> prefixes;  ///< Only if sequences share.
};

class SequenceMemory {
 public:
  SequenceMemory(PagePools& pools, int64_t place, int32_t state_slots);

  /// The latest position up to this one from which the sequence can go on.
  [[nodiscard]] int64_t resumable(int64_t position) const;

  /// Forgets what follows a resumable position.
  void rewind(int64_t position);

  /// Forgets everything, and holds a shared prefix instead.
  void adopt(const PrefixCache::Match& match);

  /// Makes room for a prompt that goes on from the end of what is held. From 0, the states are `start` if given.
  void resume(int64_t position, int64_t prompt_length, const std::vector<float>* start);

  /// After resume(): has the prompt leave snapshots near its end, and where it branches from the known prompts.
  void plan_snapshots(int64_t position, int64_t branch);

  /// Offers what has been run of these tokens to other sequences.
  void publish(std::span<const int32_t> tokens);

  /// How many more pages of full attention this many tokens need, and taking them.
  [[nodiscard]] int64_t pages_missing(int64_t tokens) const;
  void reserve(int64_t tokens);

  /// Places tokens in the cache. With `guesses`, the sequence can then go on from after any of them.
  [[nodiscard]] Run run(int64_t position, std::span<const int32_t> tokens, bool guesses = false);

  /// The recurrent states after the latest run, which ended at this position.
  [[nodiscard]] std::vector<float> read_states(int64_t position) const;

 private:
  [[nodiscard]] int64_t first_page_seen_from(int64_t position) const;
  [[nodiscard]] bool holds_window_before(int64_t position) const;
  [[nodiscard]] bool may_write_at(int64_t position) const;
  void take_snapshots(Run& run);
  void slide_window(int64_t position, int64_t end);
  int32_t take_slot(int64_t position, int64_t source);

  PagePools& pools_;
  int64_t place_;
  int64_t window_;
  int64_t checkpoint_ = 0;
  std::vector<int32_t> pages_;
  std::vector<int32_t> window_pages_;  // A page that was given back stays listed, since attention may read and hide it.
  std::vector<int64_t> held_;          // The entries of window_pages_ that are still its own, in order.
  std::map<int64_t, int32_t> states_;  // The slot that has the states after so many tokens.
  std::vector<int32_t> free_slots_;
  std::vector<int64_t> planned_;                 // The positions of snapshots to come.
  std::vector<PrefixCache::SnapshotPtr> taken_;  // Those yet to be published.
  PrefixCache::SnapshotPtr source_;              // Has the latest states, if no slot of its own does.
};

}  // namespace weft::generate
