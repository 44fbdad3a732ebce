// The stack that most language models are: an embedding, blocks that each mix tokens and then feed forward, a head.
#pragma once

#include <map>

#include "models/language_model.h"
#include "nn/kv_cache.h"
#include "nn/loader.h"

namespace weft::models {

/// What the blocks of one step share.
struct Step {
  const nn::Batch& batch;
  const nn::KvCache& cache;
  Array positions;                           ///< Of the rows that are still in use.
  std::optional<Array> layer_inputs;         ///< What DecoderDesign::layer_inputs made of the tokens.
  std::map<size_t, nn::KvCache::Held> held;  ///< The keys and values of each attention so far.
};

/// A function of rows [rows, width], each by itself.
using Layer = std::function<Array(const Array&)>;

/// The part of a block in which tokens see earlier ones, and the layer after it.
struct Mixer {
  std::function<Array(const Array& x, Step& step)> mix;
  Layer output;
};

/// Gives x + fed_norm(feed_forward(x)), where x has had mixed_norm(mixer(norm(x))) added. Empty layers are left out.
struct Block {
  Layer norm;
  Mixer mixer;
  Layer mixed_norm, feed_forward, fed_norm;
  std::function<Array(const Array& x, const Step& step)> finish;
};

struct AttentionDesign {
  int64_t window = 0;  ///< 0 if the layer sees every key.
  bool rotates = true;
  double rope_base = 0;                ///< For plain RoPE with a base of its own. 0 is the model's RoPE.
  int64_t head_dim = 0, kv_heads = 0;  ///< 0 is the model's.
  bool keys_are_values = false;        ///< Before their norms and RoPE.
  std::optional<int64_t> keys_of;      ///< The earlier layer whose keys and values it uses, having none.
};

/// What a family calls the parts of a block.
struct PartNames {
  std::string norm = "input_layernorm", feed_forward_norm = "post_attention_layernorm", last_norm = "norm";
  std::string query_norm = "q_norm", key_norm = "k_norm", output = "o_proj";
  std::string feed_forward = "mlp.", gate = "gate_proj", up = "up_proj", down = "down_proj";
};

class Parts;

/// How a family departs from Llama. Biases, experts, and projections that are stored as one, show in the tensors.
struct DecoderDesign {
  std::function<AttentionDesign(int64_t layer)> attention;
  std::string activation;
  bool tied_by_default = false;
  bool head_norms = false;       ///< Each query and key is normed before RoPE.
  bool value_norms = false;      ///< Each value is normed, with no gain.
  bool gated_attention = false;  ///< Each head's queries are followed by a gate for its result.
  bool output_norms = false;     ///< The mixer's and the feed-forward's results are normed too.
  float norm_offset = 0;         ///< Added to every stored gain.
  double embedding_scale = 1;
  float score_scale = 0;                       ///< 0 is 1 / sqrt(head size).
  float score_softcap = 0, logit_softcap = 0;  ///< 0 is none.
  PartNames names;
  /// For a family whose blocks are not all attention and a feed-forward.
  std::function<Block(Parts& parts, int64_t layer)> block;
  std::function<Array(const Array& tokens, const Array& embedded)> layer_inputs;
};

/// Llama's, with any window in every layer.
[[nodiscard]] DecoderDesign llama_design(const nn::Settings& settings);

/// The window of a layer, by "layer_types" or else by `slides_by_default`.
[[nodiscard]] int64_t window_of(const nn::Settings& settings, int64_t layer, bool slides_by_default);

[[nodiscard]] std::shared_ptr<LanguageModel> load_decoder(nn::Loader& loader, const DecoderDesign& design);

}  // namespace weft::models
