#include "array/beam_search.h"

#include <weft/ops.h>

#include <algorithm>
#include <set>

#include "array/maps.h"
#include "base/fail.h"
#include "base/numbers.h"

namespace weft::array {
namespace {

constexpr int64_t kHeader = 4, kReport = sizeof(BeamReport) / 4;
/// As the templates have them.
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

Array shortlist(const Array& logits, graph::Shortlist list) {
  const auto lane = [&](int64_t first) { return slice(logits, 1, first, logits.shape(1), 4); };
  const Array words = map(graph::Function{list.weighed ? "weigh_four" : "best_of_four"}, DType::kFloat32,
                          {lane(0), lane(1), lane(2), lane(3)});
  return Array(graph::make_node(list, DType::kFloat32, {logits.shape(0), (list.weighed ? 4 : 1) * list.quads + 2},
                                {words.node()}));
}

}  // namespace

std::optional<int64_t> SearchRules::most_dead_ends() const {
  if (no_repeat_ngram > 0) return std::nullopt;
  std::set<int32_t> tokens(stop_tokens.begin(), stop_tokens.end());
  for (const Ban& ban : bans) tokens.insert(ban.tokens.back());
  return std::ssize(tokens);
}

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

Array BeamSearch::advanced(int64_t chunk, const Array& logits, const Array& summaries, const Array& steps) const {
  const Array& state = state_.array();
  return Array(
      graph::make_node(graph::Advance{chunk, hypotheses_, positions_}, DType::kInt32, state.shape(),
                       nodes_of(std::array{state, logits, summaries, steps, rules_.array(), penalties_.array()})));
}

Array BeamSearch::advance(const Array& logits, const Array& steps) const {
  const int64_t columns = logits.shape(1), chunk = round_up(ceil_div(columns, kMostChunks), kChunkUnit);
  if (chunk > kLongestChunk)
    fail("a vocabulary of {} is more than the {} that a search takes", columns, kLongestChunk * kMostChunks);
  const Array summaries(graph::make_node(graph::Summarize{chunk}, DType::kFloat32,
                                         {logits.shape(0), ceil_div(columns, chunk), 2}, {logits.node()}));
  return advanced(chunk, logits, summaries, steps);
}

Array BeamSearch::advance_greedily(const Array& logits, const Array& steps) const {
  const Array list = shortlist(logits, {.quads = 1, .weighed = false});
  return advanced(0, slice(list, 1, 1, 2), list, steps);
}

Array BeamSearch::advance_by_shortlist(const Array& logits, const std::function<Array(const Array&)>& logits_of,
                                       int64_t quads, const Array& steps) const {
  const Array list = shortlist(logits, {.quads = quads, .weighed = true});
  return advanced(0, logits_of(astype(slice(list, 1, 0, 4 * quads), DType::kInt32)), list, steps);
}

}  // namespace weft::array
