// Serves a language model: turns tasks into prompts and grammars, runs them, and sends what comes of them.
#pragma once

#include <future>

#include "api/model_parts.h"
#include "server/call.h"
#include "server/engine.h"
#include "server/task.h"

namespace weft::server {

/// How an endpoint spells its answer. Each function appends server-sent events, which only a stream sends.
class Encoder {
 public:
  virtual ~Encoder() = default;
  virtual void start(std::string& events) = 0;
  virtual void add(Delta delta, std::string& events) = 0;
  /// Returns the whole answer.
  virtual Json finish(const Usage& usage, std::string& events) = 0;
  virtual void fail(const ApiError& error, std::string& events) = 0;
};

class Writer {
 public:
  /// The model must outlive this.
  Writer(Model& model, EngineOptions options);

  [[nodiscard]] HttpResponse chat(const CallPtr& call, const Conversation& conversation, const Task& task,
                                  std::shared_ptr<Encoder> encoder);
  /// Choices are numbered prompt by prompt.
  [[nodiscard]] HttpResponse complete(const CallPtr& call, const std::vector<std::vector<int32_t>>& prompts,
                                      const Task& task, std::shared_ptr<Encoder> encoder);

  /// The model's own if it asks for sampling, and otherwise OpenAI's.
  [[nodiscard]] Sampling default_sampling() const;
  [[nodiscard]] const text::Codec& codec() const { return codec_; }
  [[nodiscard]] int64_t context() const { return engine_.options().context; }
  [[nodiscard]] Engine& engine() { return engine_; }

 private:
  [[nodiscard]] ReplyRules rules_for(const Task& task) const;
  [[nodiscard]] ReplyRules::Thinking thinking_after(std::span<const int32_t> prompt) const;
  void check(std::span<const int32_t> prompt, const Task& task) const;
  [[nodiscard]] HttpResponse respond(const CallPtr& call, const std::vector<std::vector<int32_t>>& prompts,
                                     const Task& task, ReplyRules rules, std::shared_ptr<Encoder> encoder);

  Model& model_;
  text::Codec codec_;
  Dialect dialect_;
  text::Tokenizer showing_;
  std::shared_future<text::GrammarCompiler> grammars_;
  Engine engine_;
};

}  // namespace weft::server
