#include "generate/stepper.h"

#include <weft/ops.h>

#include <algorithm>

#include "array/stateful_ops.h"
#include "base/fail.h"
#include "base/numbers.h"
#include "compile/tuner.h"
#include "kernels/variants.h"

namespace weft::generate {
namespace {

using kernels::kShortKeys;
using nn::kPageTokens;

/// The last three are for each row of logits.
enum Field : uint8_t {
  kToken,
  kPosition,
  kCacheSlot,
  kWindowSlot,
  kTargetSlot,
  kSourceSlot,
  kNextToken,
  kOutputRow,
  kSeed,
  kPlace,
  kFields
};

/// Temperature, top-k, top-p and min-p, as the sampler takes them, then the penalty and padding.
constexpr int64_t kSettings = 8;

/// Row counts are rounded up, so that a few programs serve all.
int64_t bucket(int64_t rows) {
  return rows <= 64 ? ceil_pow2(rows) : round_up(rows, std::max<int64_t>(64, ceil_pow2(rows) / 8));
}

/// Long steps use a large GPU best. A small one must return before its driver's watchdog fires.
int64_t most_rows() {
  const gpu::Capabilities& caps = gpu::capabilities();
  return caps.info.kind == "discrete" && caps.matrix_size > 0 && caps.max_binding_bytes >= int64_t{1} << 30 ? 2048
                                                                                                            : 512;
}

/// A sequence needs a checkpoint, its state, and the next. A few sequences also keep the states before the steps that
/// may run past a stop, or those after each of four guesses.
int32_t state_slots_each(int64_t sequences) { return sequences <= 4 ? 6 : 3; }

/// A draw's randomness depends on the seed and the position alone, and not on what else runs.
int32_t seed_at(uint64_t seed, int64_t position) {
  uint64_t bits = seed + 0x9e3779b97f4a7c15 * (position + 1);
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return static_cast<int32_t>(bits >> 32);
}

Array log_probability_of(const Array& logits, const Array& tokens) {
  const Array top = max(logits, 1);
  const Array chosen = take(reshape(logits, {-1, 1}), arange(logits.shape(0)) * logits.shape(1) + tokens);
  return chosen - top - log(sum(exp(logits - top), 1));
}

}  // namespace

template <Element T>
void Stepper::Mirrored<T>::update(int64_t first, std::span<const T> values) {
  if (std::equal(values.begin(), values.end(), known.begin() + first)) return;
  std::ranges::copy(values, known.begin() + first);
  state.write(first, values);
}

Stepper::Stepper(std::shared_ptr<models::LanguageModel> model, int64_t context, int64_t max_sequences)
    : model_(std::move(model)),
      max_rows_(most_rows()),
      slots_each_(state_slots_each(max_sequences)),
      cache_(model_->cache_shape(), 1 + slots_each_ * max_sequences),
      fields_({kFields * std::max(max_rows_, bucket(max_sequences))}, DType::kInt32),
      latest_({max_sequences}, DType::kInt32),
      each_({max_rows_}, DType::kInt32),
      page_tables_{{{bucket(max_sequences), cache_.shape().attention.empty() ? 1 : ceil_div(context, kPageTokens)},
                    DType::kInt32}},
      window_tables_{{page_tables_.state.array().shape(), DType::kInt32}},
      settings_{{{bucket(max_sequences), kSettings}, DType::kFloat32}} {}

int64_t Stepper::max_logit_rows() const {
  constexpr int64_t kMostLogits = int64_t{1} << 24;
  return std::min(max_rows_, floor_pow2(kMostLogits / model_->vocabulary()));
}

Stepper::Form Stepper::form_of(std::span<const Run> runs, Output output) {
  Form form{bucket(runs.size() == 1 ? std::ssize(runs[0].tokens) : std::ssize(runs)), runs.size() == 1, false, output};
  for (const Run& run : runs) {
    form.long_context |= !run.pages.empty() && run.position + std::ssize(run.tokens) > kShortKeys;
    if (run.sampling != nullptr && run.sampling->repeat_penalty != 1) form.output = Output::kPenalizedToken;
  }
  return form;
}

Array Stepper::field(const Form& form, int which, int64_t count) const {
  return slice(fields_.array(), 0, which * form.rows, which * form.rows + count);
}

nn::Batch Stepper::batch_of(const Form& form) const {
  const int64_t sequences = form.one_sequence ? 1 : form.rows;
  const auto by_row = [&](Field which) { return field(form, which, form.rows); };
  const auto tables = [&](const Mirrored<int32_t>& all) { return slice(all.state.array(), 0, 0, sequences); };
  return {.tokens = by_row(kToken),
          .positions = by_row(kPosition),
          .cache_slots = by_row(kCacheSlot),
          .page_tables = tables(page_tables_),
          .expected_keys = form.long_context ? 8 * kShortKeys : kShortKeys,
          .windowed = nn::Paging{by_row(kWindowSlot), tables(window_tables_)},
          .state_slots = array::StateSlots{field(form, kSourceSlot, sequences), by_row(kTargetSlot)}};
}

Array Stepper::trace(const Form& form, nn::Batch& batch) const {
  const int64_t sequences = form.one_sequence ? 1 : form.rows;
  const auto field = [&](Field which, int64_t count) { return this->field(form, which, count); };
  const Array places = field(kPlace, sequences);
  if (form.output == Output::kLogits || form.output == Output::kLayers) return model_->logits(batch, cache_);
  if (form.output == Output::kLogProbabilities)
    return log_probability_of(model_->logits(batch, cache_), field(kNextToken, form.rows));

  const Array settings = slice(settings_.state.array(), 0, 0, sequences);
  if (form.output == Output::kEachToken) {
    return array::sample(each_.array(), model_->logits(batch, cache_),
                         broadcast_to(slice(settings, 1, 0, 4), {form.rows, 4}), field(kSeed, form.rows),
                         arange(form.rows));
  }
  if (sequences == form.rows) {
    batch.tokens = where(equal(batch.tokens, Run::kLatestToken), take(latest_.array(), places), batch.tokens);
  } else {
    batch.output_rows = field(kOutputRow, 1);
  }
  Array logits = model_->logits(batch, cache_);
  const auto draw = [&] {
    return array::sample(latest_.array(), logits, slice(settings, 1, 0, 4), field(kSeed, sequences), places);
  };
  if (form.output == Output::kToken) return draw();

  const Array penalty = slice(settings, 1, 4, 5);
  logits = where(take(seen_->array(), places), where(less(logits, 0), logits * penalty, logits / penalty), logits);
  const Array marks = places * model_->vocabulary() + take(draw(), places);
  return array::put(reshape(seen_->array(), {-1}), marks, full({sequences}, 1, DType::kInt32));
}

array::Program& Stepper::program(const Form& form) {
  if (const auto found = programs_.find(form); found != programs_.end()) return found->second;
  nn::Batch batch = batch_of(form);
  std::vector outputs{trace(form, batch)};
  if (form.output == Output::kLayers) {
    if (batch.layer_outputs.empty()) fail("this architecture does not give its layers' outputs");
    outputs = batch.layer_outputs;
    layers_ = outputs.size();
  }
  outputs.insert(outputs.end(), batch.writes.begin(), batch.writes.end());
  return programs_.try_emplace(form, outputs).first->second;
}

array::Program& Stepper::feed(std::span<const Run> runs, Output output, std::span<const int32_t> next) {
  const Form form = form_of(runs, output);
  field_values_.assign(kFields * form.rows, 0);
  const auto field = [&](Field which) { return std::span(field_values_).subspan(which * form.rows, form.rows); };
  for (const Field which : {kCacheSlot, kWindowSlot, kTargetSlot, kPlace}) std::ranges::fill(field(which), -1);
  std::ranges::copy(next, field(kNextToken).begin());

  int64_t row = 0;
  for (int64_t i = 0; i < std::ssize(runs); ++i) {
    const Run& run = runs[i];
    int64_t position = run.position;
    const auto slot_in = [&](std::span<const int32_t> pages) {
      return pages.empty() ? -1 : pages[position / kPageTokens] * kPageTokens + position % kPageTokens;
    };
    field(kSourceSlot)[i] = run.source_slot;
    std::ranges::copy(run.target_slots, field(kTargetSlot).begin() + row);
    for (const int32_t token : run.tokens) {
      field(kToken)[row] = token;
      field(kPosition)[row] = position;
      field(kCacheSlot)[row] = slot_in(run.pages);
      field(kWindowSlot)[row++] = slot_in(run.window_pages);
      ++position;
    }
    // Rows that pad a sequence repeat its last position, since attention wants positions in order.
    if (form.one_sequence) std::ranges::fill(field(kPosition).subspan(row), position - 1);
    const int64_t table = i * page_tables_.state.array().shape(1);
    page_tables_.update(table, run.pages);
    window_tables_.update(table, run.window_pages);
    if (run.sampling == nullptr) continue;
    const Sampling& how = *run.sampling;
    const float top_k = how.top_k < model_->vocabulary() ? static_cast<float>(how.top_k) : 0;
    settings_.update(i * kSettings, std::array{how.temperature, top_k, how.top_p, how.min_p, how.repeat_penalty});
    field(kOutputRow)[i] = row - 1;
    const int64_t draws = output == Output::kEachToken ? row : 1;
    for (int64_t draw = 0; draw < draws; ++draw)
      field(kSeed)[i + draw] = seed_at(how.seed, position - draws + 1 + draw);
    field(kPlace)[i] = run.place;
  }
  fields_.write<int32_t>(0, field_values_);
  array::Program& chosen = program(form);
  latest_dispatches_ = std::ssize(chosen.plan().steps());
  return chosen;
}

gpu::ReadbackPtr Stepper::sample(std::span<const Run> runs) {
  feed(runs, Output::kToken).run();
  return gpu::start_read(latest_.buffer(), latest_.array().size() * 4);
}

std::vector<int32_t> Stepper::sample_each(const Run& run) {
  feed({&run, 1}, Output::kEachToken).run();
  std::vector<int32_t> tokens(run.tokens.size());
  gpu::finish_read(gpu::start_read(each_.buffer(), std::ssize(tokens) * 4), std::as_writable_bytes(std::span(tokens)));
  return tokens;
}

void Stepper::expect_decoding(const Run& run) {
  Run last = run;
  last.position += std::ssize(run.tokens);
  last.tokens = run.tokens.last(1);
  program(form_of({&last, 1}, Output::kToken));
}

void Stepper::append(array::Program& program, int64_t count, std::vector<float>& results) {
  program.run();
  const std::vector<float> values = program.output(0).to_vector<float>();
  results.insert(results.end(), values.begin(), values.begin() + count);
}

void Stepper::append_logits(const Run& run, std::vector<float>& logits) {
  append(feed({&run, 1}, Output::kLogits), std::ssize(run.tokens) * model_->vocabulary(), logits);
}

void Stepper::append_log_probabilities(const Run& run, std::span<const int32_t> next, std::vector<float>& results) {
  append(feed({&run, 1}, Output::kLogProbabilities, next), std::ssize(run.tokens), results);
}

void Stepper::append_layer_outputs(const Run& run, std::vector<std::vector<float>>& layers) {
  array::Program& program = feed({&run, 1}, Output::kLayers);
  program.run();
  layers.resize(layers_);
  for (size_t i = 0; i < layers_; ++i) {
    const std::vector<float> values = program.output(i).to_vector<float>();
    const int64_t count = std::ssize(run.tokens) * program.output(i).shape(1);
    layers[i].insert(layers[i].end(), values.begin(), values.begin() + count);
  }
}

void Stepper::mark_seen(int64_t place, std::span<const int32_t> tokens) {
  if (!seen_) seen_.emplace(Shape{latest_.array().size(), model_->vocabulary()}, DType::kInt32);
  std::vector<int32_t> marks(model_->vocabulary());
  for (const int32_t token : tokens) marks[token] = 1;
  seen_->write<int32_t>(place * model_->vocabulary(), marks);
}

void Stepper::tune(std::span<const Run> runs, size_t candidates, const TimingCallback& on_timing) {
  compile::tune(feed(runs, Output::kToken).plan(), candidates, on_timing);
}

}  // namespace weft::generate
