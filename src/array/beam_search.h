// Greedy and beam search as an operation on State, which needs nothing from the host between steps.
//
// A hypothesis lists the cache slot of each of its positions. So beams share their common past, and reordering them
// copies no keys or values.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "array/program.h"

namespace weft::array {

/// What a search follows. The names and meanings are those of `transformers`.
struct SearchRules {
  enum class EarlyStopping : uint8_t { kWhenUnlikely, kWhenFull, kWhenImpossible };
  /// The last token may not follow the others, at the positions from `first` up to `end`.
  struct Ban {
    std::vector<int32_t> tokens;
    int32_t first = 0, end = INT32_MAX;
  };

  /// The tokens that are always banned, and whether nothing else is.
  [[nodiscard]] std::vector<int32_t> never() const;
  [[nodiscard]] bool plain() const { return no_repeat_ngram == 0 && never().size() == bans.size(); }
  /// How many tokens at most may be unable to go on from a beam. Null if that grows with its length.
  [[nodiscard]] std::optional<int64_t> most_dead_ends() const;

  std::vector<int32_t> stop_tokens;
  std::vector<Ban> bans;
  int32_t no_repeat_ngram = 0;
  float length_penalty = 1;
  EarlyStopping early_stopping = EarlyStopping::kWhenUnlikely;
};

/// The fields of what the host says about a sentence, for one step.
enum StepField : uint8_t {
  kFirstHypothesis,  ///< Its beams are this one and the next. -1 for a sentence that only pads.
  kPosition,
  kFirstSlot,   ///< Where its first beam's key and value go. The others follow.
  kLastSource,  ///< The position of its source's last token.
  kStartToken,
  kForcedToken,  ///< Or -1.
  kLimit,        ///< The most tokens that it may have.
  kSeed,
  kStepFields,
};

/// What a step tells the host about a row. The last two are set in a sentence's first row.
struct BeamReport {
  enum Status : int32_t { kRunning, kDone, kNotFinite };
  int32_t token, parent;
  Status status;
  int32_t new_best;  ///< If the best hypothesis so far has just ended: its last token * beams + its parent. Else -1.
};

class BeamSearch {
 public:
  static constexpr int64_t kMostBeams = 16;

  BeamSearch(const SearchRules& rules, int64_t hypotheses, int64_t positions);

  /// At least 1. It applies to work that is queued after this call.
  void set_repeat_penalty(float penalty) const;

  /// The latest token of each of these hypotheses [rows], and the slots of its earlier ones [rows, positions].
  [[nodiscard]] Array latest_tokens(const Array& hypotheses) const;
  [[nodiscard]] Array slots(const Array& hypotheses) const;

  /// The state after a step, given logits [sentences * beams, a multiple of 16] and steps [sentences, kStepFields].
  [[nodiscard]] Array advance(const Array& logits, const Array& steps) const;

  // The next two store one word for each four logits, which the logits' product makes. They take no repeat penalty.

  /// The same for a greedy search whose rules are already in the logits.
  [[nodiscard]] Array advance_greedily(const Array& logits, const Array& steps) const;
  /// The same from each row's best `quads` of logits, which `logits_of` computes again, given tokens [rows, count].
  [[nodiscard]] Array advance_by_shortlist(const Array& logits, const std::function<Array(const Array&)>& logits_of,
                                           int64_t quads, const Array& steps) const;

  /// It starts with a BeamReport for each row of the latest step.
  [[nodiscard]] const gpu::Buffer& reports() const { return state_.buffer(); }

 private:
  [[nodiscard]] Array records(const Array& hypotheses) const;
  [[nodiscard]] Array advanced(int64_t chunk, const Array& logits, const Array& summaries, const Array& steps) const;

  int64_t hypotheses_, positions_;
  // The reports, then for each hypothesis: its latest token, its score, an ended one's score, a spare word, its slots
  // and its tokens.
  State state_;
  // The n-gram size, early stopping, the counts of stop tokens and of bans, a ban's size, the stop tokens, and the bans
  // as first, end, length and the tokens from last to first.
  State rules_;
  State penalties_;  // Of length and of repeats.
};

}  // namespace weft::array
