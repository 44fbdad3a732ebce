#include "array/beam_search.h"

#include <weft/ops.h>

#include <algorithm>

#include "array/maps.h"
#include "base/fail.h"
#include "base/numbers.h"

namespace weft::array {
namespace {

constexpr int64_t kHeader = 4, kReport = sizeof(BeamReport) / 4;
/// As the two templates have them.
constexpr int64_t kChunkUnit = 256, kLongestChunk = 2048, kMostChunks = 256;

State encoded(const SearchRules& rules) {
  size_t ban_size = 0;
  for (const SearchRules::Ban& ban : rules.bans) ban_size = std::max(ban_size, 3 + ban.tokens.size());
  std::vector<int32_t> words{rules.no_repeat_ngram, static_cast<int32_t>(rules.early_stopping),
                             static_cast<int32_t>(rules.stop_tokens.size()), static_cast<int32_t>(rules.bans.size()),
                             static_cast<int32_t>(ban_size)};
  words.insert(words.end(), rules.stop_tokens.begin(), rules.stop_tokens.end());
  for (const auto& [tokens, first, end] : rules.bans) {
    const size_t start = words.size();
    words.insert(words.end(), {first, end, static_cast<int32_t>(tokens.size())});
    words.insert(words.end(), tokens.rbegin(), tokens.rend());
    words.resize(start + ban_size);
  }
  State state({std::ssize(words)}, DType::kInt32);
  state.write<int32_t>(0, words);
  return state;
}

}  // namespace

std::vector<int32_t> SearchRules::never() const {
  std::vector<int32_t> tokens;
  for (const Ban& ban : bans) {
    if (ban.tokens.size() == 1 && ban.first == 0 && ban.end == INT32_MAX) tokens.push_back(ban.tokens[0]);
  }
  return tokens;
}

BeamSearch::BeamSearch(const SearchRules& rules, int64_t hypotheses, int64_t positions)
    : hypotheses_(hypotheses),
      positions_(positions),
      state_({hypotheses * (kReport + kHeader + 2 * positions)}, DType::kInt32),
      rules_(encoded(rules)),
      penalties_({2}, DType::kFloat32) {
  penalties_.write<float>(0, std::array{rules.length_penalty, 1.0F});
}

void BeamSearch::set_repeat_penalty(float penalty) const { penalties_.write<float>(1, {&penalty, 1}); }

Array BeamSearch::records(const Array& hypotheses) const {
  const Array all = slice(state_.array(), 0, hypotheses_ * kReport, state_.array().size());
  return take(reshape(all, {hypotheses_, -1}), hypotheses);
}

Array BeamSearch::latest_tokens(const Array& hypotheses) const {
  return reshape(slice(records(hypotheses), 1, 0, 1), {-1});
}

Array BeamSearch::slots(const Array& hypotheses) const {
  return slice(records(hypotheses), 1, kHeader, kHeader + positions_);
}

Array BeamSearch::advance(Array logits, const Array& steps, bool plain) const {
  if (plain) {
    const auto lane = [&](int64_t first) { return slice(logits, 1, first, logits.shape(1), 4); };
    logits = map(graph::Function{"best_of_four"}, DType::kFloat32, {lane(0), lane(1), lane(2), lane(3)});
  }
  const int64_t columns = logits.shape(1), chunk = round_up(ceil_div(columns, kMostChunks), kChunkUnit);
  if (chunk > kLongestChunk)
    fail("a vocabulary of {} is more than the {} that a search takes", columns, kLongestChunk * kMostChunks);
  const graph::NodePtr summaries = graph::make_node(graph::Summarize{chunk}, DType::kFloat32,
                                                    {logits.shape(0), ceil_div(columns, chunk), 2}, {logits.node()});
  return Array(graph::make_node(graph::Advance{chunk, hypotheses_, positions_, plain}, DType::kInt32,
                                state_.array().shape(),
                                {state_.array().node(), logits.node(), summaries, steps.node(), rules_.array().node(),
                                 penalties_.array().node()}));
}

}  // namespace weft::array
