// The original Transformer, and all of its kin that translate. bart.cpp and t5.cpp fill it in from their files.
#pragma once

#include <functional>

#include "models/encoder.h"
#include "nn/kv_cache.h"
#include "nn/loader.h"

namespace weft::models {

/// Where the rows of a decoding step find their sources in the cache.
struct SourcePlaces {
  Array page_tables;     ///< [rows, pages]
  Array last_positions;  ///< [rows]
};

struct EncoderDecoder {
  using Norm = std::function<Array(const Array&)>;

  struct Attention {
    nn::Linear query, key, value, output;
    Norm norm;
  };

  struct Block {
    Attention own;
    std::optional<Attention> cross;
    nn::Linear up, down;
    std::optional<nn::Linear> gate;
    Norm feed_forward_norm;
  };

  struct Stack {
    Weights embedding;
    int64_t vocabulary, heads, head_dim;
    std::optional<Array> positions;  ///< [positions, width]
    std::optional<Array> biases;     ///< Of its own attention's scores, as array::attention() takes them.
    Norm embedding_norm, last_norm;  ///< Either may be empty.
    std::vector<Block> blocks;
  };

  Stack encoder, decoder;
  nn::Linear head;  ///< Its rows are padded as embedding_rows() does.
  nn::ActivationFunction activation;
  bool norm_first;
  int64_t max_source, max_target;  ///< In tokens.
  double embedding_scale = 1, output_scale = 1;
  float score_scale = 0;    ///< 0 is attention's usual one.
  double hidden_range = 1;  ///< How many times larger than f16's range the feed-forward activations may be.

  /// Of the decoder's own keys and values, and of those of the source.
  [[nodiscard]] nn::CacheShape cache_shape() const;

  /// The writes that put the sources' keys and values for every layer of the decoder in the cache.
  [[nodiscard]] std::vector<Array> encode(const PackedTexts& texts, const Array& slots,
                                          const nn::KvCache& sources) const;

  /// The head's input [rows, width], for one token in each row. The batch's page tables have a page for each token.
  [[nodiscard]] Array decode(const nn::Batch& batch, const nn::KvCache& cache, const SourcePlaces& places,
                             const nn::KvCache& sources) const;
  /// [rows, the head's rows]
  [[nodiscard]] Array logits(const Array& decoded) const { return head(decoded) * output_scale; }
  /// Those of these tokens [rows, count] alone.
  [[nodiscard]] Array logits(const Array& decoded, const Array& tokens) const;
};

/// Uploads the weights of a checkpoint for which formats::is_encoder_decoder() holds.
[[nodiscard]] std::shared_ptr<EncoderDecoder> load_encoder_decoder(const formats::Checkpoint& checkpoint,
                                                                   const nn::LoadChoices& choices);

/// The rows of an embedding, and copies of the first up to a count at which each row of logits is aligned.
[[nodiscard]] nn::RowOrder embedding_rows(int64_t vocabulary);

/// A small matrix that is never quantised, row by row.
[[nodiscard]] std::vector<float> read_table(const formats::Checkpoint& checkpoint, const std::string& name,
                                            int64_t rows, int64_t columns);

/// The embeddings of the encoder and the decoder, and the head. Any of them may be the same matrix.
[[nodiscard]] std::array<Weights, 3> load_embeddings(nn::Loader& loader, const formats::Checkpoint& checkpoint,
                                                     int64_t source_vocabulary, int64_t target_vocabulary);

[[nodiscard]] EncoderDecoder load_bart(nn::Loader& loader, const formats::Checkpoint& checkpoint);
[[nodiscard]] EncoderDecoder load_t5(nn::Loader& loader, const formats::Checkpoint& checkpoint);

}  // namespace weft::models
