// Which request has which place, and how they share the cache.
#pragma once

#include <deque>

#include "generate/drafter.h"
#include "generate/scheduler.h"
#include "generate/sequence_memory.h"

namespace weft::generate {

struct Job {
  Request request;        ///< If it was sent back to wait, its prompt has gained the reply so far.
  int64_t prompt_length;  ///< Of the prompt as it was given.
  int64_t limit;          ///< The most tokens that it may reach.

  [[nodiscard]] bool is_steered() const {
    return request.sampling.has_penalty() || !request.logit_bias.empty() || request.mask || request.on_scores;
  }
};
using JobPtr = std::shared_ptr<Job>;

/// One of the sequences that run at once. Its cache outlasts the request, for the next prompt that starts alike.
struct Sequence {
  SequenceMemory memory;
  JobPtr job;                   ///< Null when idle.
  std::vector<int32_t> tokens;  ///< The prompt, and the reply so far as the host has seen it.
  StateValues start;
  Drafter drafter;
  int64_t queued = 0;    ///< Positions that have been sent to the GPU.
  int64_t admitted = 0;  ///< Higher for the place whose latest request came later.

  [[nodiscard]] int64_t prompt_left() const { return job ? std::ssize(job->request.prompt) - queued : 0; }
  [[nodiscard]] bool is_decoding() const { return job && prompt_left() <= 1 && queued + 1 < job->limit; }

  /// How many tokens of a request's prompt need not be computed again.
  [[nodiscard]] int64_t reusable(const Request& next) const;

  void clear();
};

class Roster {
 public:
  /// How many snapshots the sequences may share.
  [[nodiscard]] static int32_t snapshots(const SchedulerOptions& options);

  Roster(Stepper& stepper, const SchedulerOptions& options);

  void add(Request request);

  /// Gives a place to the first waiting request. Null if there is none, or no place or room for it.
  Sequence* admit();

  /// Takes the pages for this many tokens. False if the cache is full.
  [[nodiscard]] bool reserve(Sequence& sequence, int64_t tokens);

  /// Lets other sequences use what this one has queued.
  void publish(Sequence& sequence);

  void finish(Sequence& sequence, FinishReason reason);
  void drop_cancelled();

  /// Sends the latest request back to wait. No step may be in flight.
  void preempt_newest();

  /// The sequence of the only request there is, or else null.
  [[nodiscard]] Sequence* alone();
  [[nodiscard]] bool busy() const { return running_ > 0 || !waiting_.empty(); }
  [[nodiscard]] Load load() const;

 private:
  /// Frees or adds pages until this many are spare. `keeper` keeps its own though it is idle.
  [[nodiscard]] bool make_room(int64_t pages, const Sequence& keeper);
  JobPtr vacate(Sequence& sequence);

  Stepper& stepper_;
  SchedulerOptions options_;
  PagePools pools_;
  std::deque<JobPtr> waiting_;
  int64_t running_ = 0, admissions_ = 0, preemptions_ = 0;

 public:
  std::vector<Sequence> sequences;  ///< By place. They come last, since they hold parts of the pools.
};

}  // namespace weft::generate
