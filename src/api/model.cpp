#include <weft/model.h>

#include <cstdlib>
#include <deque>
#include <random>

#include "api/embedder.h"
#include "api/loading.h"
#include "api/model_parts.h"
#include "api/perplexity.h"
#include "api/reply.h"
#include "api/state_keeper.h"
#include "api/translator.h"
#include "api/tuning.h"
#include "base/background.h"
#include "base/fail.h"
#include "formats/json_text.h"
#include "formats/state_file.h"
#include "formats/translation_files.h"
#include "text/codec.h"
#include "text/grammar.h"

namespace weft {

struct Model::State {
  api::PendingCheckpoint checkpoint;
  std::shared_future<text::Codec> codec;  // Holds the error if the model has no tokenizer.
  std::shared_ptr<models::LanguageModel> weights;
  std::optional<api::Embedder> embedder;           // In place of `weights`.
  std::optional<api::Translator> encoder_decoder;  // So is this.
  api::StateKeeper states;
  std::string quantize;
  generate::SchedulerOptions scheduler_options;
  std::unique_ptr<generate::Scheduler> current_scheduler;
  std::optional<text::GrammarCompiler> grammars;  // Made when first needed.

  generate::Scheduler& scheduler() {
    if (embedder) fail("this is an embedding model, which cannot generate or score text");
    if (encoder_decoder) fail("this model has an encoder and a decoder, so it cannot score text");
    if (!current_scheduler) current_scheduler = std::make_unique<generate::Scheduler>(weights, scheduler_options);
    return *current_scheduler;
  }

  [[nodiscard]] std::string tuning_name() const { return formats::identity_of(checkpoint.get()) + quantize; }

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

  bool has_chat_template() const { return !encoder_decoder && !codec.get().chat_template.empty(); }

  /// A prompt as the model sees it.
  struct Prompt {
    std::string text;  // Unless it is from a chat, which has ids instead.
    bool from_chat;
    std::vector<int32_t> ids;
  };

  Prompt chat_prompt(std::span<const Message> messages, const GenerateOptions& options) const {
    if (options.raw) fail("a chat cannot be raw");
    if (messages.empty()) fail("a chat needs at least one message");
    auto turns = nlohmann::ordered_json::array();
    if (!options.system.empty()) turns.push_back({{"role", "system"}, {"content", options.system}});
    for (const Message& message : messages) turns.push_back({{"role", message.role}, {"content", message.content}});
    return {.from_chat = true, .ids = codec.get().encode_chat(turns, {})};
  }

  Prompt prompt_for(std::string_view text, const GenerateOptions& options) const {
    if (options.raw || (options.system.empty() && !has_chat_template())) {
      if (!options.system.empty()) fail("a raw prompt cannot have a system message");
      return {std::string(text), false};
    }
    const Message message{"user", std::string(text)};
    return chat_prompt({&message, 1}, options);
  }

  void check(const GenerateOptions& options) const {
    if (options.max_tokens < 0) fail("max_tokens is negative: {}", options.max_tokens);
    if (options.beam > 1 && !encoder_decoder) fail("only a model with an encoder and a decoder has beam search");
    const Sampling sampling = options.sampling.value_or(Sampling());
    if (encoder_decoder && (options.grammar || sampling.presence_penalty != 0 || sampling.frequency_penalty != 0))
      fail("a model with an encoder and a decoder takes no grammar, and no presence or frequency penalty");
    std::ignore = states.unwrap(options.state);
  }

  /// Queues a request, and adds the writer of its reply.
  void submit(generate::Scheduler& to, const Prompt& prompt, const GenerateOptions& options,
              const TextCallback& on_text, std::deque<api::ReplyWriter>& writers) {
    check(options);
    const text::Codec& text = codec.get();
    generate::Request request{.prompt = prompt.from_chat ? prompt.ids : text.encode_prompt(prompt.text),
                              .max_tokens = options.max_tokens,
                              .sampling = options.sampling.value_or(default_sampling()),
                              .stop_tokens = text.stop_tokens,
                              .cancelled = options.cancelled,
                              .start = states.unwrap(options.state)};
    std::erase_if(request.stop_tokens, [&](int32_t id) { return id >= vocabulary(); });
    const bool plain_turn = prompt.from_chat && !text.turn_end.empty() && !options.grammar;
    std::vector<std::string> stops = options.stop;
    if (plain_turn) stops.push_back(text.turn_end);
    // A grammar counts a leading space.
    const text::StreamDecoder decoder(text.tokenizer, /*continues_text=*/!prompt.text.empty() || options.grammar);
    writers.emplace_back(decoder, stops, plain_turn, on_text).attach(request, options.on_token);
    if (options.grammar) constrain(request, *options.grammar);
    to.submit(std::move(request));
  }

  void constrain(generate::Request& request, const Grammar& grammar) {
    if (!grammars) grammars.emplace(codec.get().tokenizer, vocabulary(), request.stop_tokens);
    const auto matcher = std::make_shared<text::Matcher>(grammars->compile(grammar));
    request.mask = [matcher](std::span<uint32_t> mask) {
      matcher->allow(mask);
      return true;
    };
    request.on_token = [matcher, write = std::move(request.on_token)](int32_t id) {
      if (!matcher->take(id)) fail("cannot follow the grammar past the token {}", id);
      return write(id);
    };
  }

  /// Returns `work(scheduler)`. If that throws, the scheduler may still hold a request, and so it is dropped.
  auto running(const auto& work) {
    try {
      return work(scheduler());
    } catch (...) {
      current_scheduler.reset();
      throw;
    }
  }

  Steps<Reply> scheduled(Prompt prompt, GenerateOptions options, TextCallback on_text) {
    std::deque<api::ReplyWriter> writers;
    running([&](generate::Scheduler& scheduler) { submit(scheduler, prompt, options, on_text, writers); });
    while (running([](generate::Scheduler& scheduler) { return scheduler.step(); })) co_await kPause;
    co_return writers.front().finish();
  }

  Steps<Reply> replying(Prompt prompt, const GenerateOptions& options, const TextCallback& on_text) {
    if (!encoder_decoder) return scheduled(std::move(prompt), options, on_text);
    check(options);
    return encoder_decoder->replying(prompt.text, options, options.sampling.value_or(default_sampling()), on_text);
  }
};

Model load(std::string_view name, const LoadOptions& options) {
  auto state = std::make_unique<Model::State>();
  state->checkpoint = api::fetch_checkpoint(name, options);
  state->codec = std::async(in_background(), [checkpoint = state->checkpoint] {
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
  state->states = {state->checkpoint.get(), options, state->weights->cache_shape()};
  state->quantize = options.quantize;
  state->scheduler_options.context = options.context;
  state->scheduler_options.speculate =
      current_device().kind != "software" && std::getenv("WEFT_NO_SPECULATION") == nullptr;
  state->scheduler();
  return Model(std::move(state));
}

api::ModelParts::ModelParts(Model& model)
    : codec(model.state_->codec),
      weights(model.state_->weights),
      translator(model.is_encoder_decoder() ? &model.state_->translator() : nullptr),
      speculates(model.state_->scheduler_options.speculate) {}

Steps<Reply> api::ModelParts::replying(Model& model, std::string_view prompt, const GenerateOptions& options,
                                       const TextCallback& on_text) {
  return model.state_->replying(model.state_->prompt_for(prompt, options), options, on_text);
}

Steps<Reply> api::ModelParts::chatting(Model& model, std::span<const Message> messages, const GenerateOptions& options,
                                       const TextCallback& on_text) {
  return model.state_->replying(model.state_->chat_prompt(messages, options), options, on_text);
}

Steps<uint64_t> api::ModelParts::translating(Model& model, std::span<const std::string> documents,
                                             std::function<void(size_t, std::string_view)> write,
                                             const TranslateOptions& options) {
  return model.state_->translator().translating(documents, std::move(write), options);
}

Steps<std::vector<std::vector<float>>> api::ModelParts::embedding(Model& model, std::span<const std::string> texts,
                                                                  const std::function<void(size_t)>& on_cut) {
  if (!model.state_->embedder) fail("this is a language model, not an embedding model");
  return model.state_->embedder->embedding(texts, on_cut);
}

Model::Model(std::unique_ptr<State> state) : state_(std::move(state)) {}
Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

Reply Model::generate(std::string_view prompt, const GenerateOptions& options) { return stream(prompt, {}, options); }

Reply Model::stream(std::string_view prompt, const TextCallback& on_text, const GenerateOptions& options) {
  return api::ModelParts::replying(*this, prompt, options, on_text).finish();
}

Reply Model::chat(std::span<const Message> messages, const GenerateOptions& options, const TextCallback& on_text) {
  return api::ModelParts::chatting(*this, messages, options, on_text).finish();
}

std::vector<Reply> Model::generate_batch(std::span<const std::string> prompts,
                                         std::span<const GenerateOptions> options) {
  constexpr int64_t kMostAtOnce = 32;
  if (options.size() != 1 && options.size() != prompts.size())
    fail("{} prompts cannot have {} sets of options", prompts.size(), options.size());
  std::vector<Reply> replies(prompts.size());
  if (is_encoder_decoder()) {
    for (size_t i = 0; i < prompts.size(); ++i) replies[i] = generate(prompts[i], options[i % options.size()]);
    return replies;
  }
  const int64_t context = state_->scheduler().context();
  generate::Scheduler scheduler(state_->weights, {context, std::clamp<int64_t>(std::ssize(prompts), 1, kMostAtOnce)});
  std::deque<api::ReplyWriter> writers;
  for (size_t i = 0; i < prompts.size(); ++i) {
    const GenerateOptions& own = options[i % options.size()];
    state_->submit(scheduler, state_->prompt_for(prompts[i], own), own, {}, writers);
  }
  scheduler.run();
  std::ranges::transform(writers, replies.begin(), &api::ReplyWriter::finish);
  return replies;
}

std::vector<float> Model::logits(std::span<const int32_t> ids, int64_t step,
                                 const std::optional<RecurrentState>& state) {
  return state_->scheduler().logits(ids, step, state_->states.unwrap(state));
}

std::vector<std::vector<float>> Model::layer_outputs(std::span<const int32_t> ids,
                                                     const std::optional<RecurrentState>& state) {
  return state_->scheduler().layer_outputs(ids, state_->states.unwrap(state));
}

RecurrentState Model::state_after(std::span<const int32_t> ids, const std::optional<RecurrentState>& state) {
  const api::StateKeeper& states = state_->states;
  return states.wrap(state_->running(
      [&](generate::Scheduler& scheduler) { return scheduler.state_after(ids, states.unwrap(state)); }));
}

RecurrentState Model::load_state(const std::filesystem::path& path) const { return state_->states.load(path); }

RecurrentState Model::state_from(std::span<const float> values) const {
  return state_->states.wrap(std::make_shared<std::vector<float>>(values.begin(), values.end()));
}

Perplexity Model::perplexity(std::string_view text, const PerplexityOptions& options) {
  const text::Codec& codec = state_->codec.get();
  // A corpus is plain text: WikiText, for one, is full of "<unk>".
  const std::vector<int32_t> ids = codec.encode_prompt(text, {.match_special = false});
  return api::measure_perplexity(state_->scheduler(), ids, codec.bos, options);
}

std::vector<std::vector<float>> Model::embed(std::span<const std::string> texts,
                                             const std::function<void(size_t)>& on_cut) {
  return api::ModelParts::embedding(*this, texts, on_cut).finish();
}

std::vector<std::string> Model::translate(std::span<const std::string> documents, const TranslateOptions& options) {
  return state_->translator().translate(documents, options);
}

void Model::translate(const ByteSource& read, const TextCallback& on_text, const TranslateOptions& options) {
  state_->translator()
      .translating(
          1, [&](size_t, bool wait) { return read(wait); }, [&](size_t, std::string_view text) { on_text(text); },
          options)
      .finish();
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
void Model::tune() { api::tune(state_->tuning_name(), state_->scheduler()); }
bool Model::is_tuned() const { return api::is_tuned(state_->tuning_name()); }

bool Model::is_embedding_model() const { return state_->embedder.has_value(); }
bool Model::is_encoder_decoder() const { return state_->encoder_decoder.has_value(); }
bool Model::is_recurrent() const { return state_->states.recurrent(); }
bool Model::has_chat_template() const { return state_->has_chat_template(); }
int64_t Model::vocabulary() const { return state_->vocabulary(); }
int64_t Model::context() const {
  if (state_->encoder_decoder) return state_->encoder_decoder->max_source();
  return state_->embedder ? state_->embedder->max_tokens() : state_->scheduler().context();
}

}  // namespace weft
