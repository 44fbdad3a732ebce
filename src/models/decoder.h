// The transformer that most language models are: RMS norms, grouped attention with RoPE, and a gated feed-forward.
#pragma once

#include "models/language_model.h"
#include "nn/loader.h"

namespace weft::models {

struct LayerDesign {
  int64_t window = 0;  ///< 0 if the layer sees every key.
  bool rotates = true;
  double rope_base = 0;  ///< For plain RoPE with a base of its own. 0 is the model's RoPE.
};

/// How a family departs from Llama. Biases, and projections that are stored as one, show in the tensors.
struct DecoderDesign {
  std::function<LayerDesign(int64_t layer)> layer;
  std::string activation;
  bool tied_by_default = false;
  bool head_norms = false;    ///< Each query and key is normed before RoPE.
  bool output_norms = false;  ///< Attention's and the feed-forward's results are normed too.
  float norm_offset = 0;      ///< Added to every stored gain.
  double embedding_scale = 1;
  float score_scale = 0;                       ///< 0 is 1 / sqrt(head size).
  float score_softcap = 0, logit_softcap = 0;  ///< 0 is none.
};

/// The window of a layer, by "layer_types" or else by `slides_by_default`.
[[nodiscard]] int64_t window_of(const nn::Settings& settings, int64_t layer, bool slides_by_default);

[[nodiscard]] std::shared_ptr<LanguageModel> load_decoder(nn::Loader& loader, const DecoderDesign& design);

}  // namespace weft::models
