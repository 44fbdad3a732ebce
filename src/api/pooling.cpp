#include "api/pooling.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fail.h"

namespace weft::api {
namespace {

using formats::Pooling;

/// How much a token counts, in the poolings that are sums.
float share_of(Pooling pooling, float token, float tokens) {
  if (pooling == Pooling::kFirst) return token == 0;
  if (pooling == Pooling::kLast) return token == tokens - 1;
  if (pooling == Pooling::kWeightedMean) return 2 * (token + 1) / (tokens * (tokens + 1));
  return 1 / (pooling == Pooling::kSumOverRoot ? std::sqrt(tokens) : tokens);
}

}  // namespace

std::vector<float> pool(std::span<const float> states, size_t width, const formats::SentenceSettings& settings) {
  const size_t tokens = states.size() / width;
  std::vector<float> vector;
  for (const Pooling pooling : settings.poolings) {
    vector.resize(vector.size() + width, pooling == Pooling::kMax ? -INFINITY : 0);
    const std::span<float> part = std::span(vector).last(width);
    for (size_t token = 0; token < tokens; ++token) {
      const float share = share_of(pooling, token, tokens);
      const float* row = &states[token * width];
      for (size_t i = 0; i < width; ++i)
        part[i] = pooling == Pooling::kMax ? std::max(part[i], row[i]) : part[i] + share * row[i];
    }
  }
  const double length = std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0));
  if (!std::isfinite(length)) fail("the model gave an embedding that is not finite");
  if (!settings.normalize) return vector;
  for (float& value : vector) value = static_cast<float>(value / std::max(length, 1e-12));
  return vector;
}

}  // namespace weft::api
