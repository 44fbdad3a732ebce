#include "api/translator.h"

#include <algorithm>

#include "api/stopwatch.h"
#include "api/translation.h"
#include "base/background.h"
#include "base/fail.h"
#include "models/encoder_decoder.h"
#include "text/stop_filter.h"
#include "text/utf8.h"

namespace weft::api {

Translator::Translator(PendingCheckpoint checkpoint, const LoadOptions& options)
    : checkpoint_(std::move(checkpoint)),
      vocabulary_(std::async(in_background(), [files = checkpoint_] { return text::Vocabulary(files.get()); })),
      model_(upload_encoder_decoder(checkpoint_, options)),
      settings_(generate::read_search_settings(checkpoint_.get(), model_->decoder.vocabulary)),
      max_source_(options.context != 0 ? options.context : model_->max_source) {
  if (max_source_ < 2 || max_source_ > model_->max_source)
    fail("a context of {} tokens is outside the model's limits of 2 and {}", max_source_, model_->max_source);
  (void)vocabulary();
}

generate::BeamScheduler& Translator::scheduler() {
  if (!scheduler_) scheduler_ = std::make_unique<generate::BeamScheduler>(model_, settings_);
  return *scheduler_;
}

int64_t Translator::output_vocabulary() const { return model_->decoder.vocabulary; }
int64_t Translator::max_target() const { return model_->max_target; }

const text::Framing& Translator::framing(const std::string& source, const std::string& target) {
  const std::pair languages(source, target);
  if (!framings_.contains(languages))
    framings_.emplace(languages, text::frame_translation(checkpoint_.get(), vocabulary(), source, target));
  return framings_.at(languages);
}

generate::BeamRequest Translator::request_for(std::vector<int32_t> source, int64_t max_tokens) const {
  if (max_tokens < 0) fail("max_tokens is negative: {}", max_tokens);
  if (max_tokens == 0) max_tokens = settings_.max_tokens > 0 ? settings_.max_tokens : max_target();
  return {.source = std::move(source),
          .max_tokens = std::min(max_tokens, max_target()),
          .beams = settings_.beams,
          .sampling = {.repeat_penalty = settings_.repeat_penalty},
          .start_token = settings_.start_token,
          .first_token = settings_.first_token};
}

Steps<uint64_t> Translator::translating(size_t documents, Reader read, Writer write, TranslateOptions options) {
  Translation translation(*this, options, std::move(write));
  try {
    for (size_t index = 0; index < documents || !translation.idle();) {
      while (index < documents && translation.wants_input()) {
        const std::optional<std::string> bytes = read(index, translation.idle());
        if (bytes && bytes->empty()) break;
        translation.add(bytes.value_or(""), /*ends_document=*/!bytes);
        if (!bytes) ++index;
      }
      translation.step();
      if (options.on_progress) options.on_progress(translation.bytes_done());
      co_await kPause;
    }
  } catch (...) {
    if (!translation.idle()) scheduler_.reset();
    throw;
  }
  co_return translation.bytes_done();
}

Steps<uint64_t> Translator::translating(std::span<const std::string> documents, Writer write,
                                        TranslateOptions options) {
  constexpr size_t kPieceBytes = size_t{1} << 15;
  const auto read = [documents, done = size_t{0}](size_t index, bool) mutable -> std::optional<std::string> {
    std::string piece = documents[index].substr(done, kPieceBytes);
    done = piece.empty() ? 0 : done + piece.size();
    return piece.empty() ? std::nullopt : std::optional(std::move(piece));
  };
  return translating(documents.size(), read, std::move(write), std::move(options));
}

std::vector<std::string> Translator::translate(std::span<const std::string> documents,
                                               const TranslateOptions& options) {
  std::vector<std::string> results(documents.size());
  translating(documents, [&](size_t index, std::string_view text) { results[index] += text; }, options).finish();
  return results;
}

std::vector<int32_t> Translator::tokenize(std::string_view prompt) const {
  return text::frame_prompt(checkpoint_.get(), vocabulary())
      .around(vocabulary().encode_with_specials(text::repair_utf8(prompt)));
}

Steps<Reply> Translator::replying(std::string prompt, GenerateOptions options, Sampling sampling,
                                  TextCallback on_text) try {
  if (!options.system.empty()) fail("the model has no chat template, so it takes no system message");
  Reply reply{.prompt_ids = tokenize(prompt)};
  if (std::ssize(reply.prompt_ids) > max_source_)
    fail("the prompt has {} tokens, and the model takes at most {}", reply.prompt_ids.size(), max_source_);
  generate::BeamRequest request = request_for(reply.prompt_ids, options.max_tokens);
  request.sampling = sampling;
  if (sampling.repeat_penalty == 1) request.sampling.repeat_penalty = settings_.repeat_penalty;
  if (sampling.temperature > 0) request.beams = 1;
  if (options.beam != 0) request.beams = options.beam;

  text::StopFilter filter(options.stop);
  const Stopwatch stopwatch;
  std::string unfinished;
  const auto emit = [&](const std::string& piece) {
    reply.text += piece;
    if (on_text && !piece.empty()) on_text(piece);
  };
  bool started = false;
  const auto on_token = [&](int32_t id) {
    if (reply.token_ids.empty()) reply.prefill_ms = stopwatch.milliseconds();
    reply.token_ids.push_back(id);
    if (options.on_token) options.on_token(id);
    unfinished += vocabulary().bytes(id);
    if (!started) unfinished.erase(0, unfinished.find_first_not_of(' '));
    started |= !unfinished.empty();
    const size_t ready = unfinished.size() - text::unfinished_utf8_bytes(unfinished);
    emit(filter.push(text::repair_utf8(std::string_view(unfinished).substr(0, ready))));
    unfinished.erase(0, ready);
    return !filter.stopped();
  };
  request.on_token = on_token;
  request.on_finish = [&, streamed = request.beams == 1](const std::vector<int32_t>& ids, FinishReason reason) {
    if (!streamed) {
      (void)std::ranges::all_of(ids, on_token);  // Beams have no first token until they have their last.
      reply.prefill_ms = 0;
    }
    reply.finish_reason = reason;
  };
  scheduler().submit(std::move(request));
  while (scheduler().step()) {
    co_await kPause;
    if (!options.cancelled || !options.cancelled()) continue;
    reply.finish_reason = FinishReason::kCancelled;
    scheduler_.reset();
  }
  reply.decode_ms = stopwatch.milliseconds() - reply.prefill_ms;
  emit(filter.push(text::repair_utf8(unfinished)));
  emit(filter.finish());
  if (filter.stopped()) reply.finish_reason = FinishReason::kStop;
  co_return reply;
} catch (...) {
  scheduler_.reset();
  throw;
}

}  // namespace weft::api
