#pragma once

#include <weft/model.h>

#include <future>

#include "base/steps.h"
#include "models/language_model.h"
#include "text/codec.h"

namespace weft::api {

class Translator;

/// What a Model is made of, for a front end that runs it in a way of its own.
struct ModelParts {
  explicit ModelParts(Model& model);

  /// The model's stream(), chat(), translate() and embed(), a step at a time. One must end before the next starts.
  static Steps<Reply> replying(Model& model, std::string_view prompt, const GenerateOptions& options,
                               const TextCallback& on_text);
  static Steps<Reply> chatting(Model& model, std::span<const Message> messages, const GenerateOptions& options,
                               const TextCallback& on_text);
  static Steps<uint64_t> translating(Model& model, std::span<const std::string> documents,
                                     std::function<void(size_t, std::string_view)> write,
                                     const TranslateOptions& options);
  static Steps<std::vector<std::vector<float>>> embedding(Model& model, std::span<const std::string> texts,
                                                          const std::function<void(size_t)>& on_cut);

  std::shared_future<text::Codec> codec;           ///< Holds the error if the model has no such tokenizer.
  std::shared_ptr<models::LanguageModel> weights;  ///< Null unless it is a language model.
  Translator* translator;                          ///< Null unless it has an encoder and a decoder.
  bool speculates;
};

}  // namespace weft::api
