#include "generate/beam_stepper.h"

#include <weft/ops.h>

#include <algorithm>

#include "array/stateful_ops.h"
#include "base/numbers.h"
#include "generate/fields.h"

namespace weft::generate {
namespace {

using array::StepField;
using nn::kPageTokens;

enum SourceField : uint8_t { kToken, kFirstRow, kLastRow, kSlot, kSourceFields };

/// Long steps use a large GPU best. A small one must return before its driver's watchdog fires.
int64_t most_rows(int64_t vocabulary) {
  const gpu::Capabilities& caps = gpu::capabilities();
  const int64_t wanted = caps.info.kind == "software"                           ? 64
                         : caps.info.kind == "discrete" && caps.matrix_size > 0 ? 2048
                                                                                : 256;
  const auto memory = static_cast<int64_t>(caps.info.memory_bytes);
  const int64_t logit_bytes = std::min(caps.max_binding_bytes, memory > 0 ? memory / 32 : INT64_MAX);
  return std::clamp(floor_pow2(logit_bytes / (4 * vocabulary)), array::BeamSearch::kMostBeams, wanted);
}

/// Row counts are rounded up, so that a few programs serve all. Small steps cost nearly the same whatever their size.
int64_t bucket(int64_t rows) {
  int64_t size = 1;
  while (size < rows) size *= size < 64 && gpu::capabilities().info.kind != "software" ? 4 : 2;
  return size;
}

Array mask_for(const models::EncoderDecoder& model, std::span<const int32_t> banned) {
  constexpr float kNever = -1e30F;
  std::vector<float> mask(model.decoder.vocabulary);
  mask.resize(model.head.weights.rows(), kNever);
  for (const int32_t token : banned) mask[token] = kNever;
  return Array(mask);
}

}  // namespace

bool SearchMode::operator==(const SearchMode& other) const {
  const auto parts = [](const Sampling& s) {
    return std::tie(s.temperature, s.top_k, s.top_p, s.min_p, s.repeat_penalty);
  };
  return beams == other.beams && parts(sampling) == parts(other.sampling);
}

BeamStepper::BeamStepper(std::shared_ptr<models::EncoderDecoder> model, const SearchSettings& settings)
    : sources(model->cache_shape()),
      targets(model->cache_shape()),
      model_(std::move(model)),
      max_rows_(most_rows(model_->head.weights.rows())),
      max_source_rows_(4 * max_rows_),
      search_(settings.rules, max_rows_, model_->max_target),
      plain_rules_(settings.rules.plain()),
      dead_ends_(settings.rules.most_dead_ends()),
      greedy_mask_(mask_for(*model_, settings.rules.never())),
      beam_mask_(settings.renormalize ? greedy_mask_ : mask_for(*model_, {})),
      source_fields_({std::max(max_source_rows_, bucket(model_->max_source)), kSourceFields}, DType::kInt32),
      source_pages_({max_rows_, ceil_div(model_->max_source, kPageTokens)}, DType::kInt32),
      steps_({max_rows_, array::kStepFields}, DType::kInt32),
      sampling_({1, 4}, DType::kFloat32),
      known_pages_(source_pages_.array().size()) {}

void BeamStepper::encode(std::span<const SourceRun> runs) {
  const int64_t pitch = source_pages_.array().shape(1);
  int64_t used = 0;
  for (const SourceRun& run : runs) {
    std::ranges::copy(run.pages, known_pages_.begin() + run.first_hypothesis * pitch);
    used = std::max(used, (run.first_hypothesis + 1) * pitch);
  }
  source_pages_.write<int32_t>(0, std::span(known_pages_).first(used));
  for (size_t first = 0, end = 0; first < runs.size(); first = end) {
    int64_t rows = std::ssize(runs[end++].tokens);
    while (end < runs.size() && rows + std::ssize(runs[end].tokens) <= max_source_rows_)
      rows += std::ssize(runs[end++].tokens);
    encode_together(runs.subspan(first, end - first));
  }
}

void BeamStepper::encode_together(std::span<const SourceRun> runs) {
  std::vector<int32_t> fields;
  int32_t row = 0;
  for (const auto& [hypothesis, tokens, pages] : runs) {
    const auto length = static_cast<int32_t>(tokens.size());
    for (int32_t at = 0; at < length; ++at) {
      const auto slot = static_cast<int32_t>(pages[at / kPageTokens] * kPageTokens + at % kPageTokens);
      fields.insert(fields.end(), {tokens[at], row, row + length - 1, slot});
    }
    row += length;
  }
  const int64_t rows = std::max(bucket(row), kPageTokens);
  for (; row < rows; ++row) fields.insert(fields.end(), {0, row, row, -1});
  source_fields_.write<int32_t>(0, fields);

  if (!encoders_.contains(rows)) {
    const auto field = [&](SourceField which) { return field_of(source_fields_, rows, which); };
    encoders_.try_emplace(rows,
                          model_->encode({field(kToken), field(kFirstRow), field(kLastRow)}, field(kSlot), sources));
  }
  encoders_.at(rows).run();
}

void BeamStepper::set_mode(const SearchMode& mode) {
  if (mode == mode_) return;
  mode_ = mode;
  const Sampling& how = mode.sampling;
  const float top_k = how.top_k < model_->decoder.vocabulary ? static_cast<float>(how.top_k) : 0;
  sampling_.write<float>(0, std::array{how.temperature, top_k, how.top_p, how.min_p});
  search_.set_repeat_penalty(how.repeat_penalty);
}

int64_t BeamStepper::sentence_bucket(int64_t sentences) const {
  return std::min(bucket(sentences * mode_.beams), max_rows_) / mode_.beams;
}

BeamStepper::Kept BeamStepper::kept() const {
  constexpr int64_t kMostListedQuads = 24;
  if (mode_.sampling.repeat_penalty != 1 || !dead_ends_) return Kept::kAll;
  if (plain_rules_ && mode_.beams == 1) return Kept::kBest;
  const bool few = mode_.beams + *dead_ends_ <= std::min(kMostListedQuads, model_->head.weights.rows() / 4);
  return few && mode_.sampling.temperature == 0 ? Kept::kShortlist : Kept::kAll;
}

void BeamStepper::expect(int64_t sentences) {
  // The batch will shrink through every smaller size. A CPU has no cores to spare for compiling those ahead.
  const int64_t fewest = gpu::capabilities().info.kind == "software" ? sentences : 1;
  for (int64_t count = sentences; count >= fewest; count /= 2) decoder(sentence_bucket(count));
}

Array BeamStepper::trace(int64_t sentences) const {
  const int64_t beams = mode_.beams, rows = sentences * beams;
  const auto field = [&](StepField which) {
    return reshape(broadcast_to(expand_dims(field_of(steps_, sentences, which), 1), {sentences, beams}), {rows});
  };
  const auto of_each_beam = [&](StepField which) {
    return field(which) + reshape(broadcast_to(arange(beams), {sentences, beams}), {rows});
  };
  const Array positions = field(array::kPosition), slots = of_each_beam(array::kFirstSlot);
  const Array hypotheses = of_each_beam(array::kFirstHypothesis);
  const Array tokens = where(equal(positions, 0), field(array::kStartToken), search_.latest_tokens(hypotheses));
  const Array tables = where(equal(arange(model_->max_target), expand_dims(positions, 1)),
                             expand_dims(maximum(slots, 0), 1), search_.slots(hypotheses));
  const models::SourcePlaces places{take(source_pages_.array(), field(array::kFirstHypothesis)),
                                    field(array::kLastSource)};
  const Array decoded = model_->decode({tokens, positions, slots, tables}, targets, places, sources);
  const Array& mask = beams == 1 ? greedy_mask_ : beam_mask_;
  Array logits = model_->logits(decoded) + mask;
  if (mode_.sampling.temperature > 0) {
    // The search takes the token that is drawn, unless its rules forbid that one.
    const array::State drawn({rows}, DType::kInt32);
    const Array chosen = array::sample(drawn.array(), logits, broadcast_to(sampling_.array(), {rows, 4}),
                                       field(array::kSeed), arange(rows));
    logits = where(equal(arange(logits.shape(1)), expand_dims(chosen, 1)), 1e20, logits);
  }
  const Array steps = slice(steps_.array(), 0, 0, sentences);
  if (kept() == Kept::kAll) return search_.advance(logits, steps);
  if (kept() == Kept::kBest) return search_.advance_greedily(logits, steps);
  const auto logits_of = [&](const Array& listed) {
    return model_->logits(decoded, listed) + take(mask, listed, 0, Bounds::kClip);
  };
  return search_.advance_by_shortlist(logits, logits_of, beams + dead_ends_.value(), steps);
}

array::Program& BeamStepper::decoder(int64_t sentences) {
  const std::tuple form(sentences, mode_.beams, mode_.sampling.temperature > 0, kept());
  if (!decoders_.contains(form)) decoders_.try_emplace(form, std::array{trace(sentences)});
  return decoders_.at(form);
}

gpu::ReadbackPtr BeamStepper::decode(std::vector<Step> steps) {
  const int64_t sentences = sentence_bucket(std::ssize(steps));
  Step padding{};
  padding[array::kFirstHypothesis] = -1;
  padding[array::kFirstSlot] = -array::BeamSearch::kMostBeams;
  steps.resize(sentences, padding);
  gpu::write(steps_.buffer(), 0, std::as_bytes(std::span(steps)));
  array::Program& program = decoder(sentences);
  latest_dispatches_ = std::ssize(program.plan().steps());
  program.run();
  return gpu::start_read(search_.reports(), sentences * mode_.beams * int64_t{sizeof(array::BeamReport)});
}

}  // namespace weft::generate
