#include "generate/steerer.h"

#include <bit>
#include <limits>
#include <numeric>

#include "array/stateful_ops.h"
#include "base/numbers.h"
#include "generate/draws.h"

namespace weft::generate {
namespace {

/// They follow the sampler's own. A place's counts and biases are stale unless these give them weight.
enum Setting : uint8_t { kRepeat = kSamplerSettings, kPresence, kFrequency, kBiased, kMasked, kSettings = 12 };

/// The chosen token's, those of the likeliest, and then the ids of the likeliest.
constexpr int64_t kScoreColumns = 1 + 2 * Scores::kMostTop;

}  // namespace

Steerer::Steerer(const array::State& latest, int64_t rows, int64_t vocabulary)
    : latest_(latest),
      vocabulary_(vocabulary),
      mask_words_(ceil_div(vocabulary, 32)),
      logits_({rows, vocabulary}, DType::kFloat32),
      counts_({latest.array().size(), vocabulary}, DType::kInt32),
      biases_(counts_.array().shape(), DType::kFloat32),
      fields_({rows * (2 + mask_words_)}, DType::kInt32),
      settings_{{{rows, kSettings}, DType::kFloat32}} {}

void Steerer::start(int64_t place, const Request& request, int64_t prompt_length) {
  if (request.sampling.has_penalty()) {
    std::vector<int32_t> counts(vocabulary_);
    for (const int32_t token : std::span(request.prompt).first(prompt_length)) counts[token] = 1;
    for (const int32_t token : std::span(request.prompt).subspan(prompt_length)) counts[token] += 2;
    counts_.write<int32_t>(place * vocabulary_, counts);
  }
  if (!request.logit_bias.empty()) {
    std::vector<float> biases(vocabulary_);
    for (const auto& [token, bias] : request.logit_bias) biases[token] = bias;
    biases_.write<float>(place * vocabulary_, biases);
  }
}

std::vector<Array> Steerer::trace(const Form& form) const {
  const int64_t rows = form.rows;
  const Array settings = slice(settings_.state.array(), 0, 0, rows);
  const auto setting = [&](Setting which) { return slice(settings, 1, which, which + 1); };
  const Array seeds = slice(fields_.array(), 0, 0, rows), places = slice(fields_.array(), 0, rows, 2 * rows);
  const auto of_places = [&](const Array& all) { return take(all, places, 0, Bounds::kClip); };

  const Array raw = slice(logits_.array(), 0, 0, rows), counts = of_places(counts_.array());
  const Array replied = astype(bitwise_right_shift(counts, 1), DType::kFloat32);
  Array logits = where(greater(counts, 0), where(less(raw, 0), raw * setting(kRepeat), raw / setting(kRepeat)), raw);
  logits = logits - minimum(replied, 1) * setting(kPresence) - replied * setting(kFrequency) +
           of_places(biases_.array()) * setting(kBiased);
  const Array words = reshape(slice(fields_.array(), 0, 2 * rows, rows * (2 + mask_words_)), {rows, -1, 1});
  const Array bits = reshape(bitwise_and(bitwise_right_shift(words, arange(32)), 1), {rows, -1});
  const Array banned = less(astype(slice(bits, 1, 0, vocabulary_), DType::kFloat32), setting(kMasked));
  logits = where(banned, std::numeric_limits<float>::lowest(), logits);

  const Array latest = array::sample(latest_.array(), logits, slice(settings, 1, 0, kSamplerSettings), seeds, places);
  const Array tokens = of_places(latest);

  std::vector<Array> outputs;
  if (form.scoring != Scoring::kNone) {
    Array top = full({rows, Scores::kMostTop}, 0, DType::kInt32);
    if (form.scoring == Scoring::kTop)
      top = take(argsort(raw, 1, /*descending=*/true), arange(Scores::kMostTop), 1, Bounds::kClip);
    const Array scores = log_probability_of(raw, concat({reshape(tokens, {rows, 1}), top}, 1));
    outputs.push_back(concat({scores, astype(top, DType::kFloat32)}, 1));
  }
  outputs.push_back(latest);
  if (form.counts) {
    const Array all_counts = reshape(counts_.array(), {-1}),
                marks = where(less(places, 0), -1, places * vocabulary_ + tokens);
    // As an output it is stored, so that no one kernel both reads and writes the counts.
    outputs.push_back(take(all_counts, marks, 0, Bounds::kClip) + 2);
    outputs.push_back(array::put(all_counts, marks, outputs.back()));
  }
  return outputs;
}

std::pair<gpu::ReadbackPtr, gpu::ReadbackPtr> Steerer::draw(std::span<const Draw> draws) {
  const int64_t rows = std::min(ceil_pow2(std::ssize(draws)), logits_.array().shape(0));
  Form form{rows};
  std::vector<float> settings(rows * kSettings);
  field_values_.assign(2 * rows, -1);
  for (int64_t row = 0; row < rows; ++row) {
    float* own = &settings[row * kSettings];
    own[kRepeat] = 1;
    if (row >= std::ssize(draws) || draws[row].request == nullptr) continue;
    const auto& [request, place, position, mask] = draws[row];
    const Sampling& how = request->sampling;
    field_values_[row] = seed_at(how.seed, position);
    field_values_[rows + row] = place;
    int64_t allowed = vocabulary_;
    if (!mask.empty()) {
      field_values_.resize(2 * rows + row * mask_words_);
      field_values_.insert(field_values_.end(), mask.begin(), mask.end());
      // The sampler takes long to find that a row has fewer than k tokens.
      if (how.top_k > 0)
        allowed = std::transform_reduce(mask.begin(), mask.end(), 0, std::plus(), std::popcount<uint32_t>);
    }
    std::ranges::copy(sampler_settings(how, std::min(allowed, vocabulary_)), own);
    own[kRepeat] = how.repeat_penalty;
    own[kPresence] = how.presence_penalty;
    own[kFrequency] = how.frequency_penalty;
    own[kBiased] = request->logit_bias.empty() ? 0 : 1;
    own[kMasked] = mask.empty() ? 0 : 1;
    form.counts |= how.has_penalty();
    if (request->on_scores)
      form.scoring = std::max(form.scoring, request->top_scores > 0 ? Scoring::kTop : Scoring::kChosen);
  }
  settings_.update(0, settings);
  fields_.write<int32_t>(0, field_values_);

  auto found = programs_.find(form);
  if (found == programs_.end()) found = programs_.try_emplace(form, trace(form)).first;
  array::Program& program = found->second;
  program.run();
  gpu::ReadbackPtr scores;
  if (form.scoring != Scoring::kNone)
    scores = gpu::start_read(*array::storage_of(program.output(0)).buffer, std::ssize(draws) * kScoreColumns * 4);
  return {gpu::start_read(latest_.buffer(), latest_.array().size() * 4), scores};
}

std::vector<Scores> Steerer::read_scores(const gpu::ReadbackPtr& readback, int64_t draws) {
  std::vector<float> values(draws * kScoreColumns);
  gpu::finish_read(readback, std::as_writable_bytes(std::span(values)));
  std::vector<Scores> scores(draws);
  for (int64_t row = 0; row < draws; ++row) {
    const float* own = &values[row * kScoreColumns];
    scores[row].chosen = own[0];
    for (int i = 1; i <= Scores::kMostTop; ++i) scores[row].top.emplace_back(own[Scores::kMostTop + i], own[i]);
  }
  return scores;
}

}  // namespace weft::generate
