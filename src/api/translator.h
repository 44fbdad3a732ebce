// An encoder-decoder model with its tokenizer and its settings.
#pragma once

#include <weft/model.h>

#include <map>

#include "api/loading.h"
#include "base/steps.h"
#include "generate/beam_scheduler.h"
#include "generate/search_settings.h"
#include "text/translation/framing.h"

namespace weft::api {

class Translator {
 public:
  /// Reads the tokenizer while the weights upload.
  Translator(PendingCheckpoint checkpoint, const LoadOptions& options);

  /// The ByteSource of the document with this index, and where its translation goes.
  using Reader = std::function<std::optional<std::string>(size_t index, bool wait)>;
  using Writer = std::function<void(size_t index, std::string_view text)>;

  /// Translates one document after another, and tells how many bytes that was.
  Steps<uint64_t> translating(size_t documents, Reader read, Writer write, TranslateOptions options);
  Steps<uint64_t> translating(std::span<const std::string> documents, Writer write, TranslateOptions options);

  [[nodiscard]] std::vector<std::string> translate(std::span<const std::string> documents,
                                                   const TranslateOptions& options);

  /// Answers a prompt, with no splitting and no language tags but those that it spells.
  Steps<Reply> replying(std::string prompt, GenerateOptions options, Sampling sampling, TextCallback on_text);

  [[nodiscard]] std::vector<int32_t> tokenize(std::string_view prompt) const;

  /// A request with the model's own settings, and `max_tokens` unless that is 0.
  [[nodiscard]] generate::BeamRequest request_for(std::vector<int32_t> source, int64_t max_tokens) const;
  /// Throws Error for a language that the model lacks.
  [[nodiscard]] const text::Framing& framing(const std::string& source, const std::string& target);
  /// As text::model_languages(). Any thread may call it.
  [[nodiscard]] std::vector<std::string> languages(const std::optional<std::string>& source) const {
    return text::model_languages(checkpoint_.get(), vocabulary(), source);
  }

  [[nodiscard]] generate::BeamScheduler& scheduler();
  [[nodiscard]] const text::Vocabulary& vocabulary() const { return vocabulary_.get(); }
  [[nodiscard]] const generate::SearchSettings& settings() const { return settings_; }
  [[nodiscard]] int64_t output_vocabulary() const;
  /// The most tokens in a source, and in what it becomes.
  [[nodiscard]] int64_t max_source() const { return max_source_; }
  [[nodiscard]] int64_t max_target() const;

 private:
  PendingCheckpoint checkpoint_;
  std::shared_future<text::Vocabulary> vocabulary_;
  std::shared_ptr<models::EncoderDecoder> model_;
  generate::SearchSettings settings_;
  int64_t max_source_;
  std::map<std::pair<std::string, std::string>, text::Framing> framings_;
  std::unique_ptr<generate::BeamScheduler> scheduler_;
};

}  // namespace weft::api
