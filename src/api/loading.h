// The steps from a model's name to its weights on the GPU.
#pragma once

#include <weft/model.h>

#include <future>

#include "formats/checkpoint.h"
#include "models/encoder.h"
#include "models/language_model.h"

namespace weft::models {
struct EncoderDecoder;
}

namespace weft::api {

using PendingCheckpoint = std::shared_future<formats::Checkpoint>;

/// LoadOptions::quantize, as the choices that it stands for. Throws Error.
[[nodiscard]] nn::LoadChoices quantize_choices(std::string_view text);

/// Downloads what is missing, then starts to read the files' headers on another thread.
[[nodiscard]] PendingCheckpoint fetch_checkpoint(std::string_view name, const LoadOptions& options);

/// Opens the device while the headers are read, then uploads the weights.
[[nodiscard]] std::shared_ptr<models::LanguageModel> upload(const PendingCheckpoint& checkpoint,
                                                            const LoadOptions& options);

/// The same for an embedding model. Null, with nothing uploaded, for any other.
[[nodiscard]] std::shared_ptr<models::Encoder> upload_encoder(const PendingCheckpoint& checkpoint,
                                                              const LoadOptions& options);

/// Opens the device while the headers are read, and then tells whether the model has an encoder and a decoder.
[[nodiscard]] bool is_encoder_decoder(const PendingCheckpoint& checkpoint, const LoadOptions& options);
[[nodiscard]] std::shared_ptr<models::EncoderDecoder> upload_encoder_decoder(const PendingCheckpoint& checkpoint,
                                                                             const LoadOptions& options);

}  // namespace weft::api
