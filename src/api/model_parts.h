#pragma once

#include <weft/model.h>

#include <future>

#include "models/language_model.h"
#include "text/codec.h"

namespace weft::api {

class Translator;

/// What a Model is made of, for a front end that runs it in a way of its own.
struct ModelParts {
  explicit ModelParts(Model& model);

  std::shared_future<text::Codec> codec;           ///< Holds the error if the model has no such tokenizer.
  std::shared_ptr<models::LanguageModel> weights;  ///< Null unless it is a language model.
  Translator* translator;                          ///< Null unless it has an encoder and a decoder.
  bool speculates;
};

}  // namespace weft::api
