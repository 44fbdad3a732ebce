// The linear recurrence, over states that change in place.
#pragma once

#include <weft/array.h>

#include <optional>

namespace weft::array {

/// Where a step's sequences keep their states. The rows are one sequence, or one token each of as many sequences.
struct StateSlots {
  Array sources;  ///< [sequences]: the slot that has each one's state so far.
  Array targets;  ///< [rows]: the slot for the state after each row, or -1 to keep none. None may be a source too.
};

/// For each token and head, S = S * diag(decay) + (S a) b^T + value key^T, and the result is S query.
/// `value` is [rows, heads, value_dim], and the others broadcast to [rows, heads, key_dim].
struct MatrixRecurrence {
  Array query, key, value, decay;
  std::optional<Array> a, b;
  bool reads_first = false;  ///< The result is from S before the token changes it.
};

/// Each channel's mean of its values so far, with weights exp(key) that shrink by exp(log_decay) a token. The current
/// token's weight is exp(key + bonus), and the one before has not shrunk yet. All broadcast to [rows, channels].
struct MeanRecurrence {
  Array key, value, log_decay, bonus;
};

/// `states` is [slots, heads, value_dim, key_dim]. The result has the shape of the values.
[[nodiscard]] Array recur(const Array& states, const StateSlots& slots, const MatrixRecurrence& step);

/// `states` is [slots, 3, channels]. Zeros are an empty past.
[[nodiscard]] Array recur(const Array& states, const StateSlots& slots, const MeanRecurrence& step);

}  // namespace weft::array
