#include <weft/model.h>

#include <cstdlib>
#include <random>

#include "api/embedder.h"
#include "api/loading.h"
#include "api/perplexity.h"
#include "api/reply.h"
#include "api/translator.h"
#include "base/fail.h"
#include "formats/json_text.h"
#include "formats/translation_files.h"
#include "text/codec.h"

namespace weft {

struct Model::State {
  api::PendingCheckpoint checkpoint;
  std::shared_future<text::Codec> codec;  // Holds the error if the model has no tokenizer.
  std::shared_ptr<models::LanguageModel> weights;
  std::optional<api::Embedder> embedder;           // In place of `weights`.
  std::optional<api::Translator> encoder_decoder;  // So is this.
  generate::SchedulerOptions scheduler_options;
  std::unique_ptr<generate::Scheduler> current_scheduler;

  generate::Scheduler& scheduler() {
    if (embedder) fail("this is an embedding model, which cannot generate or score text");
    if (encoder_decoder) fail("this model has an encoder and a decoder, so it cannot score text");
    if (!current_scheduler) current_scheduler = std::make_unique<generate::Scheduler>(weights, scheduler_options);
    return *current_scheduler;
  }

  api::Translator& translator() {
    if (!encoder_decoder) fail("this model cannot translate documents: that takes one with an encoder and a decoder");
    return *encoder_decoder;
  }

  int64_t vocabulary() const {
    if (encoder_decoder) return encoder_decoder->output_vocabulary();
    return embedder ? embedder->vocabulary() : weights->vocabulary();
  }

  Sampling default_sampling() const {
    const nlohmann::json& config = checkpoint.get().generation_config;
    const auto setting = [&]<class T>(std::string_view key, T fallback) {
      const nlohmann::json& value = formats::member(config, key);
      return value.is_number() ? value.get<T>() : fallback;
    };
    Sampling sampling;
    if (formats::member(config, "do_sample") == true) {  // What is left out takes transformers' default.
      sampling = {.temperature = setting("temperature", 1.0F),
                  .top_k = std::max(0, setting("top_k", 50)),
                  .top_p = setting("top_p", 1.0F),
                  .min_p = setting("min_p", 0.0F),
                  .repeat_penalty = setting("repetition_penalty", 1.0F)};
    }
    sampling.seed = std::random_device()();
    return sampling;
  }

  Reply reply_to(std::string_view prompt, bool continues_text, const GenerateOptions& options,
                 const TextCallback& on_text) {
    if (options.max_tokens < 0) fail("max_tokens is negative: {}", options.max_tokens);
    if (encoder_decoder)
      return encoder_decoder->reply_to(prompt, options, options.sampling.value_or(default_sampling()), on_text);
    if (options.beam > 1) fail("only a model with an encoder and a decoder has beam search");
    generate::Request request{.prompt = codec.get().encode_prompt(prompt),
                              .max_tokens = options.max_tokens,
                              .sampling = options.sampling.value_or(default_sampling()),
                              .stop_tokens = codec.get().stop_tokens,
                              .cancelled = options.cancelled};
    std::erase_if(request.stop_tokens, [&](int32_t id) { return id >= vocabulary(); });
    try {
      return api::write_reply(scheduler(), std::move(request),
                              text::StreamDecoder(codec.get().tokenizer, continues_text), options.stop, on_text);
    } catch (...) {
      current_scheduler.reset();
      throw;
    }
  }
};

Model load(std::string_view name, const LoadOptions& options) {
  auto state = std::make_unique<Model::State>();
  state->checkpoint = api::fetch_checkpoint(name, options);
  state->codec = std::async(std::launch::async, [checkpoint = state->checkpoint] {
    if (formats::is_encoder_decoder(checkpoint.get().config.value("model_type", "")))
      fail("this model has an encoder and a decoder, so it can neither chat nor score text");
    return text::load_codec(checkpoint.get());
  });
  if (api::is_encoder_decoder(state->checkpoint, options)) {
    state->encoder_decoder.emplace(state->checkpoint, options);
    return Model(std::move(state));
  }
  if (auto encoder = api::upload_encoder(state->checkpoint, options)) {
    state->embedder.emplace(std::move(encoder), formats::read_sentence_settings(state->checkpoint.get()),
                            state->codec.get().tokenizer, options.context);
    return Model(std::move(state));
  }
  state->weights = api::upload(state->checkpoint, options);
  state->scheduler_options.context = options.context;
  state->scheduler_options.speculate =
      current_device().kind != "software" && std::getenv("WEFT_NO_SPECULATION") == nullptr;
  state->scheduler();
  return Model(std::move(state));
}

Model::Model(std::unique_ptr<State> state) : state_(std::move(state)) {}
Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

Reply Model::generate(std::string_view prompt, const GenerateOptions& options) { return stream(prompt, {}, options); }

Reply Model::stream(std::string_view prompt, const TextCallback& on_text, const GenerateOptions& options) {
  if (options.raw || (options.system.empty() && !has_chat_template())) {
    if (!options.system.empty()) fail("a raw prompt cannot have a system message");
    return state_->reply_to(prompt, /*continues_text=*/!prompt.empty(), options, on_text);
  }
  const Message message{"user", std::string(prompt)};
  return chat({&message, 1}, options, on_text);
}

Reply Model::chat(std::span<const Message> messages, const GenerateOptions& options, const TextCallback& on_text) {
  if (options.raw) fail("a chat cannot be raw");
  if (messages.empty()) fail("a chat needs at least one message");
  auto turns = nlohmann::ordered_json::array();
  if (!options.system.empty()) turns.push_back({{"role", "system"}, {"content", options.system}});
  for (const Message& message : messages) turns.push_back({{"role", message.role}, {"content", message.content}});
  return state_->reply_to(state_->codec.get().render_chat(turns), /*continues_text=*/false, options, on_text);
}

std::vector<float> Model::logits(std::span<const int32_t> ids, int64_t step) {
  return state_->scheduler().logits(ids, step);
}

Perplexity Model::perplexity(std::string_view text, const PerplexityOptions& options) {
  const text::Codec& codec = state_->codec.get();
  // A corpus is plain text: WikiText, for one, is full of "<unk>".
  const std::vector<int32_t> ids = codec.encode_prompt(text, {.match_special = false});
  return api::measure_perplexity(state_->scheduler(), ids, codec.bos, options);
}

std::vector<std::vector<float>> Model::embed(std::span<const std::string> texts,
                                             const std::function<void(size_t)>& on_cut) {
  if (!state_->embedder) fail("this is a language model, not an embedding model");
  return state_->embedder->embed(texts, on_cut);
}

std::vector<std::string> Model::translate(std::span<const std::string> documents, const TranslateOptions& options) {
  return state_->translator().translate(documents, options);
}

void Model::translate(const ByteSource& read, const TextCallback& on_text, const TranslateOptions& options) {
  state_->translator().translate(
      1, [&](size_t, bool wait) { return read(wait); }, [&](size_t, std::string_view text) { on_text(text); }, options);
}

std::vector<int32_t> Model::tokenize(std::string_view text) const {
  if (state_->encoder_decoder) return state_->encoder_decoder->tokenize(text);
  return state_->codec.get().encode_prompt(text);
}

std::string Model::detokenize(std::span<const int32_t> ids) const {
  if (state_->encoder_decoder) return state_->encoder_decoder->vocabulary().decode(ids);
  return text::decode(state_->codec.get().tokenizer, ids);
}

Sampling Model::default_sampling() const { return state_->default_sampling(); }
bool Model::is_embedding_model() const { return state_->embedder.has_value(); }
bool Model::is_encoder_decoder() const { return state_->encoder_decoder.has_value(); }
bool Model::has_chat_template() const { return !is_encoder_decoder() && !state_->codec.get().chat_template.empty(); }
int64_t Model::vocabulary() const { return state_->vocabulary(); }
int64_t Model::context() const {
  if (state_->encoder_decoder) return state_->encoder_decoder->max_source();
  return state_->embedder ? state_->embedder->max_tokens() : state_->scheduler().context();
}

}  // namespace weft
