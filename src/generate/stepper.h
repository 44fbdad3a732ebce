// Runs a model one step at a time: owns its cache and its compiled programs, and feeds them rows.
#pragma once

#include <weft/sampling.h>

#include <map>

#include "generate/steerer.h"
#include "models/language_model.h"
#include "nn/kv_cache.h"

namespace weft::generate {

/// A sequence's tokens for one step.
struct Run {
  /// In place of a token that the host has yet to see: the last one sampled for this sequence.
  static constexpr int32_t kLatestToken = -1;

  int64_t place = 0;  ///< The sequence's number among those that run at once.
  std::span<const int32_t> tokens;
  int64_t position = 0;  ///< Of the first token.
  std::span<const int32_t> pages;
  const Sampling* sampling = nullptr;     ///< How to draw the token after these. Null draws none.
  std::span<const int32_t> window_pages;  ///< The table of the layers that hold only a window.
  int32_t source_slot = 0;                ///< Has the recurrent states before these tokens.
  std::vector<int32_t> target_slots;      ///< For the states after each token, or -1. Empty if the model has none.
};

class Stepper {
 public:
  /// The most tokens in a step that packs runs of several lengths. Each of its rows walks the cache alone, which pays
  /// only for short prompts.
  static constexpr int64_t kMostPackedRows = 512;

  /// `shared_slots` of recurrent states follow those of the places.
  Stepper(std::shared_ptr<models::LanguageModel> model, int64_t context, int64_t max_sequences,
          int64_t shared_slots = 0);

  /// Queues one run of any length, or several of one token each. If the model has no recurrent states, the several may
  /// have any lengths. The readback holds each place's latest token.
  [[nodiscard]] gpu::ReadbackPtr sample(std::span<const Run> runs);
  /// Submits the same step, but leaves each run's logits for steerer() to draw from.
  void hold_logits(std::span<const Run> runs);
  [[nodiscard]] Steerer& steerer();
  /// The token drawn after each of a run's tokens, as sample() would draw them one by one. Waits for them.
  [[nodiscard]] std::vector<int32_t> sample_each(const Run& run);
  /// Starts compiling what sample() or hold_logits() will need for one token of this run's sequence.
  void expect_decoding(const Run& run, bool steered);
  /// Compiles one more of the programs that those two may need. False once there are none left.
  bool compile_ahead();
  /// Appends the logits after each token.
  void append_logits(const Run& run, std::vector<float>& logits);
  /// Appends the log probability of the next token, after each token.
  void append_log_probabilities(const Run& run, std::span<const int32_t> next, std::vector<float>& results);
  /// Appends each layer's output for each token, to a list of the layer's own.
  void append_layer_outputs(const Run& run, std::vector<std::vector<float>>& layers);

  /// Times the tilings of the step that sample() would run, and keeps the fastest. It spoils the sequences' state.
  void tune(std::span<const Run> runs, size_t candidates, const TimingCallback& on_timing);

  [[nodiscard]] nn::KvCache& cache() { return cache_; }
  /// How many slots of recurrent states each place has. They follow slot 0, place by place.
  [[nodiscard]] int32_t slots_each() const { return slots_each_; }
  /// The most tokens in a step that samples, and in one that gives every row's logits.
  [[nodiscard]] int64_t max_rows() const { return max_rows_; }
  [[nodiscard]] int64_t max_logit_rows() const;
  [[nodiscard]] int64_t latest_dispatches() const { return latest_dispatches_; }

 private:
  enum class Output : uint8_t { kToken, kHeldLogits, kEachToken, kLogits, kLogProbabilities, kLayers };

  enum class Layout : uint8_t { kOneSequence, kTokenEach, kPacked };

  /// What tells one program from another.
  struct Form {
    int64_t rows;
    Layout layout;
    bool long_context;
    Output output;
    auto operator<=>(const Form&) const = default;
  };

  [[nodiscard]] static Form form_of(std::span<const Run> runs, Output output);
  [[nodiscard]] int64_t sequences_in(const Form& form) const;
  [[nodiscard]] std::vector<Form> likely_forms() const;
  void clear_fields(const Form& form);
  array::Program& program(const Form& form);
  [[nodiscard]] nn::Batch batch_of(const Form& form) const;
  [[nodiscard]] Array trace(const Form& form, nn::Batch& batch) const;
  array::Program& feed(std::span<const Run> runs, Output output, std::span<const int32_t> next = {});
  void append(array::Program& program, int64_t count, std::vector<float>& results);

  std::shared_ptr<models::LanguageModel> model_;
  int64_t max_rows_;
  int32_t slots_each_;
  nn::KvCache cache_;
  array::State fields_;  // Integers that change every step: [row, field].
  array::State latest_;  // Each place's latest token.
  array::State each_;    // The tokens of sample_each().
  Mirrored<int32_t> page_tables_, window_tables_;
  Mirrored<float> settings_;
  std::optional<Steerer> steerer_;
  size_t compiled_ahead_ = 0;
  std::map<Form, array::Program> programs_;
  size_t layers_ = 0;  // Outputs of a program of kLayers.
  std::vector<int32_t> field_values_;
  int64_t latest_dispatches_ = 0;
};

}  // namespace weft::generate
