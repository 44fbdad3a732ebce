// GGUF's names for embedding models. It files RoBERTa and XLM-RoBERTa under "bert", less their unused first positions.
#include "base/fail.h"
#include "formats/gguf_family.h"

namespace weft::formats::gguf {
namespace {

void finish_bert(nlohmann::json& config, const Checkpoint& checkpoint) {
  const auto types = checkpoint.tensors.find("token_types.weight");
  if (types != checkpoint.tensors.end())
    config["type_vocab_size"] = types->second.shape.size() == 2 ? types->second.shape[0] : 1;
  const nlohmann::json& pooling = architecture_value(checkpoint, "pooling_type");
  if (!pooling.is_null() && !(pooling.is_number_integer() && pooling >= 0 && pooling <= 3))
    fail("the pooling {} is not supported: this model does not embed texts", pooling.dump());
  config["pooling_mode"] = pooling == 2 ? "cls" : pooling == 3 ? "lasttoken" : "mean";
}

}  // namespace

const Family& bert() {
  static const Family kFamily = {
      .tensors =
          {
              {"token_embd", "embeddings.word_embeddings"},
              {"position_embd", "embeddings.position_embeddings"},
              {"token_types", "embeddings.token_type_embeddings"},
              {"token_embd_norm", "embeddings.LayerNorm"},
              {"blk.#.attn_q", "encoder.layer.#.attention.self.query"},
              {"blk.#.attn_k", "encoder.layer.#.attention.self.key"},
              {"blk.#.attn_v", "encoder.layer.#.attention.self.value"},
              {"blk.#.attn_output", "encoder.layer.#.attention.output.dense"},
              {"blk.#.attn_output_norm", "encoder.layer.#.attention.output.LayerNorm"},
              {"blk.#.ffn_up", "encoder.layer.#.intermediate.dense"},
              {"blk.#.ffn_down", "encoder.layer.#.output.dense"},
              {"blk.#.layer_output_norm", "encoder.layer.#.output.LayerNorm"},
          },
      .settings =
          {
              {"block_count", "num_hidden_layers"},
              {"context_length", "max_position_embeddings"},
              {"embedding_length", "hidden_size"},
              {"feed_forward_length", "intermediate_size"},
              {"attention.head_count", "num_attention_heads"},
              {"attention.layer_norm_epsilon", "layer_norm_eps", Kind::kReal},
          },
      .finish = finish_bert,
  };
  return kFamily;
}

}  // namespace weft::formats::gguf
