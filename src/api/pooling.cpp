#include "api/pooling.h"

#include <weft/ops.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "array/rows.h"
#include "base/fail.h"
#include "base/numbers.h"

namespace weft::api {
namespace {

using formats::Pooling;

/// How much each row counts, in the poolings that are sums.
Array shares_of(Pooling pooling, const models::PackedTexts& texts) {
  const Array tokens = astype(texts.last_rows - texts.first_rows + 1, DType::kFloat32);
  if (pooling == Pooling::kWeightedMean)
    return 2 * astype(arange(tokens.size()) - texts.first_rows + 1, DType::kFloat32) / (tokens * (tokens + 1));
  return pooling == Pooling::kSumOverRoot ? rsqrt(tokens) : 1 / tokens;
}

Array reduce_ranges(graph::Reduce combine, const Array& x, const Array& starts, const Array& ends) {
  const int64_t sharers = ceil_div(x.shape(1), graph::Routine::kThreads);
  return array::routine({"reduce_ranges", starts.size() * sharers, {x.shape(1), sharers}, 1, combine},
                        {starts.size(), x.shape(1)}, {x, starts, ends}, DType::kFloat32);
}

}  // namespace

Array pool(const Array& states, const models::PackedTexts& texts, const Array& starts, const Array& ends,
           std::span<const Pooling> poolings) {
  std::vector<Array> parts;
  for (const Pooling pooling : poolings) {
    if (pooling == Pooling::kFirst || pooling == Pooling::kLast) {
      parts.push_back(take(states, pooling == Pooling::kFirst ? starts : ends - 1, 0, Bounds::kClip));
    } else if (pooling == Pooling::kMax) {
      parts.push_back(reduce_ranges(graph::Reduce::kMax, states, starts, ends));
    } else {
      parts.push_back(
          reduce_ranges(graph::Reduce::kSum, states * reshape(shares_of(pooling, texts), {-1, 1}), starts, ends));
    }
  }
  return concat(parts, 1);
}

std::vector<float> finished(std::span<const float> pooled, const formats::SentenceSettings& settings) {
  std::vector<float> vector(pooled.begin(), pooled.end());
  const double length = std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0));
  if (!std::isfinite(length)) fail("the model gave an embedding that is not finite");
  if (!settings.normalize) return vector;
  for (float& value : vector) value = static_cast<float>(value / std::max(length, 1e-12));
  return vector;
}

}  // namespace weft::api
