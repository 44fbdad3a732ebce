// Texts to vectors: packs them into steps with no padding between, runs the encoder, and pools each text's rows.
#pragma once

#include <functional>
#include <map>

#include "array/program.h"
#include "base/steps.h"
#include "formats/sentence_settings.h"
#include "models/encoder.h"
#include "text/tokenizer.h"

namespace weft::api {

class Embedder {
 public:
  /// A `context` of 0 leaves the length of a text to the model's files.
  Embedder(std::shared_ptr<models::Encoder> encoder, formats::SentenceSettings settings, text::Tokenizer tokenizer,
           int64_t context);

  Steps<std::vector<std::vector<float>>> embedding(std::span<const std::string> texts,
                                                   std::function<void(size_t)> on_cut);

  [[nodiscard]] int64_t vocabulary() const { return encoder_->vocabulary(); }
  [[nodiscard]] int64_t max_tokens() const { return max_tokens_; }

 private:
  using Ids = std::vector<int32_t>;

  /// A compiled step of some number of rows, and the fields that feed it.
  struct Step {
    Step(const models::Encoder& encoder, const formats::SentenceSettings& settings, int64_t rows);
    array::State fields;
    array::Program program;
  };

  /// The vectors of a step that has been queued.
  struct Pending {
    gpu::ReadbackPtr readback;
    int64_t texts, size;
  };

  /// Queues texts that fit in one step.
  [[nodiscard]] Pending start(std::span<const Ids> texts);
  void finish(const Pending& pending, std::vector<std::vector<float>>& vectors) const;

  std::shared_ptr<models::Encoder> encoder_;
  formats::SentenceSettings settings_;
  text::Tokenizer tokenizer_;
  int64_t max_tokens_;
  std::map<int64_t, Step> steps_;
};

}  // namespace weft::api
