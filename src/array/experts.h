// Routed experts: matrices of one shape (WeightUpload::add), of which each row of x goes through a few.
#pragma once

#include <weft/weights.h>

namespace weft::array {

inline constexpr int64_t kMostExperts = 1024;

/// Both are [rows, chosen].
struct Routes {
  Array experts, shares;
};

enum class Softmax : uint8_t { kOverChosen, kOverAll };

/// The experts with the highest scores [rows, experts], best first.
[[nodiscard]] Routes choose_experts(const Array& scores, int64_t chosen, Softmax softmax);

/// x [rows, columns] through each of its row's experts, as [rows, chosen, outputs]. `experts` must be in range.
[[nodiscard]] Array linear_each(const Array& x, const Weights& weights, const Array& experts);

/// Each part of x [rows, chosen, columns] through its own expert, and the results added, as [rows, outputs].
[[nodiscard]] Array linear_summed(const Array& x, const Weights& weights, const Array& experts);

}  // namespace weft::array
