#include "generate/stepper.h"

#include <weft/ops.h>

#include <algorithm>

#include "array/stateful_ops.h"
#include "base/fail.h"
#include "base/numbers.h"
#include "compile/tuner.h"
#include "generate/draws.h"
#include "generate/fields.h"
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
  kRun,
  kOutputRow,
  kSeed,
  kPlace,
  kFields = 12  // Whole quads.
};

constexpr int64_t kFewestPackedRows = 16;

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

}  // namespace

Stepper::Stepper(std::shared_ptr<models::LanguageModel> model, int64_t context, int64_t max_sequences,
                 int64_t shared_slots)
    : model_(std::move(model)),
      max_rows_(most_rows()),
      slots_each_(state_slots_each(max_sequences)),
      cache_(model_->cache_shape(), 1 + slots_each_ * max_sequences + shared_slots, model_->byte_keys),
      fields_({std::max(max_rows_, bucket(max_sequences)), kFields}, DType::kInt32),
      latest_({max_sequences}, DType::kInt32),
      each_({max_rows_}, DType::kInt32),
      page_tables_{{{bucket(max_sequences), cache_.shape().attention.empty() ? 1 : ceil_div(context, kPageTokens)},
                    DType::kInt32}},
      window_tables_{{page_tables_.state.array().shape(), DType::kInt32}},
      settings_{{{bucket(max_sequences), kSamplerSettings}, DType::kFloat32}} {}

int64_t Stepper::max_logit_rows() const {
  constexpr int64_t kMostLogits = int64_t{1} << 24;
  return std::min(max_rows_, floor_pow2(kMostLogits / model_->vocabulary()));
}

Stepper::Form Stepper::form_of(std::span<const Run> runs, Output output) {
  int64_t rows = 0;
  bool long_context = false;
  for (const Run& run : runs) {
    rows += std::ssize(run.tokens);
    long_context |= !run.pages.empty() && run.position + std::ssize(run.tokens) > kShortKeys;
  }
  if (runs.size() == 1) return {bucket(rows), Layout::kOneSequence, long_context, output};
  if (rows == std::ssize(runs)) return {bucket(rows), Layout::kTokenEach, long_context, output};
  return {bucket(std::max(rows, kFewestPackedRows)), Layout::kPacked, long_context, output};
}

int64_t Stepper::sequences_in(const Form& form) const {
  return form.layout == Layout::kOneSequence ? 1 : std::min(form.rows, bucket(latest_.array().size()));
}

std::vector<Stepper::Form> Stepper::likely_forms() const {
  const int64_t places = latest_.array().size(), context = page_tables_.state.array().shape(1) * kPageTokens;
  const bool pages = !cache_.shape().attention.empty();
  std::vector<Form> forms;
  for (const bool long_context : {false, true}) {
    if (long_context && context <= kShortKeys) continue;
    const int64_t longest = pages ? std::min(max_rows_, long_context ? context : kShortKeys) : max_rows_;
    for (int64_t rows = 1; rows <= max_rows_; rows = bucket(rows + 1)) {
      const bool several = rows > 1 && rows <= bucket(places);
      if (rows <= longest) forms.push_back({rows, Layout::kOneSequence, long_context, Output::kToken});
      if (several) forms.push_back({rows, Layout::kTokenEach, long_context, Output::kToken});
      if (places > 1 && rows >= kFewestPackedRows && rows <= std::min(kMostPackedRows, places * context) &&
          cache_.shape().states.empty())
        forms.push_back({rows, Layout::kPacked, long_context, Output::kToken});
      // A prompt's step that holds its logits has no shader that these and the others lack.
      if (rows == 1 || several)
        forms.push_back({rows, several ? Layout::kTokenEach : Layout::kOneSequence, long_context, Output::kHeldLogits});
    }
  }
  return forms;
}

nn::Batch Stepper::batch_of(const Form& form) const {
  const int64_t sequences = sequences_in(form);
  const auto by_row = [&](Field which) { return field_of(fields_, form.rows, which); };
  const auto tables = [&](const Mirrored<int32_t>& all) {
    return form.layout == Layout::kPacked ? take(all.state.array(), by_row(kRun))
                                          : slice(all.state.array(), 0, 0, sequences);
  };
  return {.tokens = by_row(kToken),
          .positions = by_row(kPosition),
          .cache_slots = by_row(kCacheSlot),
          .page_tables = tables(page_tables_),
          .expected_keys = form.long_context ? 8 * kShortKeys : kShortKeys,
          .windowed = nn::Paging{by_row(kWindowSlot), tables(window_tables_)},
          .state_slots = array::StateSlots{field_of(fields_, sequences, kSourceSlot), by_row(kTargetSlot)}};
}

Array Stepper::trace(const Form& form, nn::Batch& batch) const {
  const int64_t sequences = sequences_in(form);
  const auto field = [&](Field which, int64_t count) { return field_of(fields_, count, which); };
  const Array places = field(kPlace, sequences);
  if (form.output == Output::kLogits || form.output == Output::kLayers) return model_->logits(batch, cache_);
  if (form.output == Output::kLogProbabilities)
    return log_probability_of(model_->logits(batch, cache_), field(kNextToken, form.rows));

  const Array settings = slice(settings_.state.array(), 0, 0, sequences);
  if (form.output == Output::kEachToken) {
    return array::sample(each_.array(), model_->logits(batch, cache_), broadcast_to(settings, {form.rows, 4}),
                         field(kSeed, form.rows), arange(form.rows));
  }
  const auto or_latest = [&](const Array& row_places) {
    return where(equal(batch.tokens, Run::kLatestToken), take(latest_.array(), row_places), batch.tokens);
  };
  if (form.layout == Layout::kTokenEach || form.rows == 1) {
    batch.tokens = or_latest(places);
  } else {
    batch.output_rows = field(kOutputRow, sequences);
    if (form.layout == Layout::kPacked) batch.tokens = or_latest(take(places, field(kRun, form.rows)));
  }
  const Array logits = model_->logits(batch, cache_);
  if (form.output == Output::kHeldLogits) return array::put(steerer_->logits(), arange(sequences), logits);
  return array::sample(latest_.array(), logits, settings, field(kSeed, sequences), places);
}

array::Program& Stepper::program(const Form& form) {
  if (const auto found = programs_.find(form); found != programs_.end()) return found->second;
  if (form.output == Output::kHeldLogits) (void)steerer();
  nn::Batch batch = batch_of(form);
  std::vector outputs{trace(form, batch)};
  if (form.output == Output::kLayers) {
    if (batch.layer_outputs.empty()) fail("this architecture does not give its layers' outputs");
    outputs = batch.layer_outputs;
    layers_ = outputs.size();
  }
  return programs_.try_emplace(form, outputs).first->second;
}

void Stepper::clear_fields(const Form& form) {
  field_values_.assign(kFields * form.rows, 0);
  for (int64_t row = 0; row < form.rows; ++row) {
    for (const Field which : {kCacheSlot, kWindowSlot, kTargetSlot, kPlace}) field_values_[row * kFields + which] = -1;
  }
}

array::Program& Stepper::feed(std::span<const Run> runs, Output output, std::span<const int32_t> next) {
  const Form form = form_of(runs, output);
  clear_fields(form);
  const auto field = [&](int64_t row, Field which) -> int32_t& { return field_values_[row * kFields + which]; };
  for (int64_t row = 0; row < std::ssize(next); ++row) field(row, kNextToken) = next[row];

  int64_t row = 0;
  for (int64_t i = 0; i < std::ssize(runs); ++i) {
    const Run& run = runs[i];
    int64_t position = run.position;
    const auto slot_in = [&](std::span<const int32_t> pages) {
      return pages.empty() ? -1 : pages[position / kPageTokens] * kPageTokens + position % kPageTokens;
    };
    field(i, kSourceSlot) = run.source_slot;
    for (int64_t at = 0; at < std::ssize(run.target_slots); ++at) field(row + at, kTargetSlot) = run.target_slots[at];
    for (const int32_t token : run.tokens) {
      field(row, kToken) = token;
      field(row, kRun) = i;
      field(row, kPosition) = position;
      field(row, kCacheSlot) = slot_in(run.pages);
      field(row++, kWindowSlot) = slot_in(run.window_pages);
      ++position;
    }
    // Rows that pad a sequence repeat its last position, since attention wants positions in order.
    for (int64_t at = row; form.layout == Layout::kOneSequence && at < form.rows; ++at)
      field(at, kPosition) = position - 1;
    const int64_t table = i * page_tables_.state.array().shape(1);
    page_tables_.update(table, run.pages);
    window_tables_.update(table, run.window_pages);
    if (run.sampling == nullptr) continue;
    const Sampling& how = *run.sampling;
    settings_.update(i * kSamplerSettings, sampler_settings(how, model_->vocabulary()));
    field(i, kOutputRow) = row - 1;
    const int64_t draws = output == Output::kEachToken ? row : 1;
    for (int64_t draw = 0; draw < draws; ++draw)
      field(i + draw, kSeed) = seed_at(how.seed, position - draws + 1 + draw);
    field(i, kPlace) = run.place;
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

void Stepper::hold_logits(std::span<const Run> runs) {
  feed(runs, Output::kHeldLogits).run();
  gpu::flush();
}

Steerer& Stepper::steerer() {
  if (!steerer_) steerer_.emplace(latest_, bucket(latest_.array().size()), model_->vocabulary());
  return *steerer_;
}

std::vector<int32_t> Stepper::sample_each(const Run& run) {
  feed({&run, 1}, Output::kEachToken).run();
  std::vector<int32_t> tokens(run.tokens.size());
  gpu::finish_read(gpu::start_read(each_.buffer(), std::ssize(tokens) * 4), std::as_writable_bytes(std::span(tokens)));
  return tokens;
}

void Stepper::expect_decoding(const Run& run, bool steered) {
  Run last = run;
  last.position += std::ssize(run.tokens);
  last.tokens = run.tokens.last(1);
  program(form_of({&last, 1}, steered ? Output::kHeldLogits : Output::kToken));
}

bool Stepper::compile_ahead() {
  const std::vector<Form> forms = likely_forms();
  if (compiled_ahead_ == forms.size()) return false;
  constexpr size_t kCompilingAtOnce = 8;
  for (size_t i = compiled_ahead_; i < std::min(compiled_ahead_ + kCompilingAtOnce, forms.size()); ++i)
    program(forms[i]);
  const Form& form = forms[compiled_ahead_++];
  clear_fields(form);  // Every row only pads.
  fields_.write<int32_t>(0, field_values_);
  program(form).run();
  if (form.output == Output::kHeldLogits) (void)steerer().draw(std::vector<Draw>(sequences_in(form)));
  gpu::wait();
  return true;
}

void Stepper::append(array::Program& program, int64_t count, std::vector<float>& results) {
  program.run();
  results.resize(results.size() + count);
  const Array values = slice(reshape(program.output(0), {-1}), 0, 0, count);
  values.read(DType::kFloat32, std::as_writable_bytes(std::span(results).last(count)));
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

void Stepper::tune(std::span<const Run> runs, size_t candidates, const TimingCallback& on_timing) {
  compile::tune(feed(runs, Output::kToken).plan(), candidates, on_timing);
}

}  // namespace weft::generate
