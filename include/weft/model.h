// Language models: load one by name, then generate, chat, score, embed or translate text.
#pragma once

#include <weft/error.h>
#include <weft/grammar.h>
#include <weft/recurrent_state.h>
#include <weft/sampling.h>
#include <weft/translation.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

namespace api {
struct ModelParts;
}

struct LoadOptions {
  /// A weight format, such as "q4_0", for the float matrices, or "nf4:12" for those of the first 12 layers.
  std::string quantize;  ///< Empty keeps the file's.
  int64_t context = 0;   ///< Most tokens in a prompt and its reply together. 0 is the model's own limit.
  std::string device;    ///< As for use_device(). Empty is the device in use, or else the best.
  std::string lora;      ///< The path of a LoRA adapter: a PEFT folder, or a GGUF or RWKV file. Empty is none.
  float lora_scale = 1;  ///< Multiplies the adapter's own scale.
  /// Told how many bytes of a file have been downloaded. It may throw to cancel.
  std::function<void(std::string_view file, uint64_t done, uint64_t total)> on_download;
  int cache_bits = 16;  ///< Of a language model's cached keys and values: 16, or 8 for half the memory.
};

struct Message {
  std::string role;     ///< "system", "user" or "assistant".
  std::string content;  ///< The spelling of a special token in it stays plain text.
};

struct GenerateOptions {
  bool raw = false;                       ///< Continue the prompt as it is, with no chat template. Not for chat().
  std::string system;                     ///< A system message to put first. Empty leaves it to the template.
  int64_t max_tokens = 0;                 ///< 0 means until a stop or a full context.
  std::optional<Sampling> sampling;       ///< Unset means Model::default_sampling().
  std::vector<std::string> stop;          ///< The reply ends just before the first of these.
  std::function<bool()> cancelled;        ///< Polled between steps. Returning true ends the reply.
  int beam = 0;                           ///< Only for a model that translates. 0 is its own setting.
  std::optional<RecurrentState> state;    ///< What the prompt continues from.
  std::optional<Grammar> grammar;         ///< The form that the reply must take.
  std::function<void(int32_t)> on_token;  ///< Given each of Reply::token_ids, before its text.
};

struct Reply {
  std::string text;  ///< Valid UTF-8.
  std::vector<int32_t> prompt_ids;
  std::vector<int32_t> token_ids;  ///< With those that spell a stop string, and without a stop token.
  FinishReason finish_reason = FinishReason::kStop;
  double prefill_ms = 0;  ///< From the request to its first token.
  double decode_ms = 0;   ///< From the first token to the last.
};

/// Given each new piece of a reply. Pieces are valid UTF-8 and join to Reply::text. It may throw to cancel.
using TextCallback = std::function<void(std::string_view)>;

struct Perplexity {
  double value = 0;
  double standard_error = 0;
  int64_t chunks = 0;
  int64_t scored_tokens = 0;
};

struct PerplexityOptions {
  int64_t context = 512;   ///< Tokens in a chunk.
  int64_t max_chunks = 0;  ///< 0 scores every whole chunk.
  int64_t step = 0;        ///< Tokens computed at once. 0 is the most; 1 uses the decode kernels.
  /// Given the estimate so far after each chunk.
  std::function<void(const Perplexity& so_far, int64_t total_chunks)> on_chunk;
};

/// A model on the GPU, for one thread at a time. Failures throw Error. Only the calls that take or give text need the
/// model to have a tokenizer.
class Model {
 public:
  Model(Model&&) noexcept;
  Model& operator=(Model&&) noexcept;
  ~Model();

  /// Answers `prompt` as a user's message. With `raw`, or if there is no chat template, continues it instead.
  [[nodiscard]] Reply generate(std::string_view prompt, const GenerateOptions& options = {});

  /// Like generate(), and hands over the text as it comes.
  Reply stream(std::string_view prompt, const TextCallback& on_text, const GenerateOptions& options = {});

  /// The assistant's next turn. Tokens shared with the previous call's conversation are not computed again.
  Reply chat(std::span<const Message> messages, const GenerateOptions& options = {}, const TextCallback& on_text = {});

  /// Like generate() for each prompt, with up to 32 running at once. `options` has one entry, or one for each prompt.
  [[nodiscard]] std::vector<Reply> generate_batch(std::span<const std::string> prompts,
                                                  std::span<const GenerateOptions> options);

  /// The logits after each id, as [ids.size(), vocabulary()], computed `step` tokens at once (0 is the most).
  [[nodiscard]] std::vector<float> logits(std::span<const int32_t> ids, int64_t step = 0,
                                          const std::optional<RecurrentState>& state = {});

  /// The residual stream after each layer, each as [ids.size(), width].
  [[nodiscard]] std::vector<std::vector<float>> layer_outputs(std::span<const int32_t> ids,
                                                              const std::optional<RecurrentState>& state = {});

  /// The state after `ids`. This and the next two are for a model that is_recurrent(). What the previous call has
  /// computed, such as a prompt and its reply, is not computed again.
  [[nodiscard]] RecurrentState state_after(std::span<const int32_t> ids,
                                           const std::optional<RecurrentState>& state = {});

  /// Reads a state that this model saved, or a tuned RWKV state. Throws Error for one of another model.
  [[nodiscard]] RecurrentState load_state(const std::filesystem::path& path) const;

  /// A state with these values, such as a blend of others'.
  [[nodiscard]] RecurrentState state_from(std::span<const float> values) const;

  /// Cuts the text into chunks and scores the second half of each, as llama-perplexity does.
  [[nodiscard]] Perplexity perplexity(std::string_view text, const PerplexityOptions& options = {});

  /// One vector for each text, pooled as the model's files say. Only an embedding model has this, and it has none of
  /// the calls above. A text of more than context() tokens loses its end, and `on_cut` is told its index.
  [[nodiscard]] std::vector<std::vector<float>> embed(std::span<const std::string> texts,
                                                      const std::function<void(size_t)>& on_cut = {});

  /// The translation of each document. Only an encoder-decoder model has this. It has generate() and stream() too.
  [[nodiscard]] std::vector<std::string> translate(std::span<const std::string> documents,
                                                   const TranslateOptions& options = {});

  /// Translates a document of any length in bounded memory, and hands over the text in order as it comes.
  void translate(const ByteSource& read, const TextCallback& on_text, const TranslateOptions& options = {});

  /// The ids of a raw prompt, which start with one BOS if the model wants it.
  [[nodiscard]] std::vector<int32_t> tokenize(std::string_view text) const;

  /// The text of the ids, less special and unknown ones.
  [[nodiscard]] std::string detokenize(std::span<const int32_t> ids) const;

  /// The settings of generation_config.json if it asks for sampling, or else greedy. The seed is new at each call.
  [[nodiscard]] Sampling default_sampling() const;

  /// Times a few tilings of each of a language model's kernels, and keeps the fastest for this GPU, in later processes
  /// too. It takes some seconds.
  void tune();
  /// Whether tune() has been run for this model on this GPU and driver.
  [[nodiscard]] bool is_tuned() const;

  [[nodiscard]] bool is_embedding_model() const;
  [[nodiscard]] bool is_encoder_decoder() const;
  /// Whether it has no attention, so that a state of fixed size holds all its past.
  [[nodiscard]] bool is_recurrent() const;
  [[nodiscard]] bool has_chat_template() const;
  [[nodiscard]] int64_t vocabulary() const;
  [[nodiscard]] int64_t context() const;

 private:
  friend Model load(std::string_view name, const LoadOptions& options);
  friend api::ModelParts;
  struct State;
  explicit Model(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

/// `name` is a GGUF or RWKV file, a Hugging Face folder, or a hub name: `owner/repo` or `owner/repo:Q4_K_M`.
[[nodiscard]] Model load(std::string_view name, const LoadOptions& options = {});

}  // namespace weft
