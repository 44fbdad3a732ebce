// Runs an encoder-decoder model one step at a time: owns its caches, its search and its compiled programs.
#pragma once

#include <weft/sampling.h>

#include <map>

#include "generate/search_settings.h"
#include "models/encoder_decoder.h"

namespace weft::generate {

/// A sentence for the encoder.
struct SourceRun {
  int64_t first_hypothesis;
  std::span<const int32_t> tokens, pages;
};

/// What all the sentences of a step have in common. The seed of `sampling` is not used.
struct SearchMode {
  int64_t beams = 1;
  Sampling sampling;

  [[nodiscard]] bool operator==(const SearchMode& other) const;
};

class BeamStepper {
 public:
  using Step = std::array<int32_t, array::kStepFields>;

  BeamStepper(std::shared_ptr<models::EncoderDecoder> model, const SearchSettings& settings);

  /// Queues the encoder, which fills the sources' pages.
  void encode(std::span<const SourceRun> runs);

  /// It applies to the steps that are queued after this call.
  void set_mode(const SearchMode& mode);

  /// Queues a token for each beam of each sentence. The readback starts with an array::BeamReport for each.
  [[nodiscard]] gpu::ReadbackPtr decode(std::vector<Step> steps);

  /// Starts compiling what decode() will need.
  void expect(int64_t sentences);

  [[nodiscard]] const SearchMode& mode() const { return mode_; }
  /// The most beams, over all sentences, in a step.
  [[nodiscard]] int64_t max_rows() const { return max_rows_; }
  [[nodiscard]] int64_t latest_dispatches() const { return latest_dispatches_; }

  nn::KvCache sources, targets;

 private:
  /// What a step keeps of its logits.
  enum class Kept : uint8_t { kBest, kShortlist, kAll };

  void encode_together(std::span<const SourceRun> runs);
  [[nodiscard]] int64_t sentence_bucket(int64_t sentences) const;
  [[nodiscard]] Kept kept() const;
  array::Program& decoder(int64_t sentences);
  [[nodiscard]] Array trace(int64_t sentences) const;

  std::shared_ptr<models::EncoderDecoder> model_;
  int64_t max_rows_, max_source_rows_;
  array::BeamSearch search_;
  bool plain_rules_;
  std::optional<int64_t> dead_ends_;
  Array greedy_mask_, beam_mask_;  // Added to the logits.
  array::State source_fields_;     // [row, field]
  array::State source_pages_;      // [first hypothesis, page]
  array::State steps_, sampling_;
  std::vector<int32_t> known_pages_;
  SearchMode mode_;
  std::map<int64_t, array::Program> encoders_;  // By rows.
  // By sentences, beams and drawing.
  std::map<std::tuple<int64_t, int64_t, bool, Kept>, array::Program> decoders_;
  int64_t latest_dispatches_ = 0;
};

}  // namespace weft::generate
