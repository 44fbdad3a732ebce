#include "api/rwkv_export.h"

#include "base/fail.h"
#include "formats/rwkv.h"
#include "nn/settings.h"
#include "text/codec.h"
#include "text/codec_readers.h"
#include "text/gguf_vocabulary.h"

namespace weft::api {
namespace {

using nlohmann::json;

json settings_keys(const nn::Settings& settings) {
  const int64_t channels = settings.size("attention_hidden_size");
  json keys = {{"context_length", 1 << 20},
               {"block_count", settings.size("num_hidden_layers")},
               {"embedding_length", settings.size("hidden_size")},
               {"feed_forward_length", settings.size("intermediate_size")},
               {"attention.head_count", 0},
               {"attention.layer_norm_epsilon", settings.number("layer_norm_epsilon", 1e-5)},
               {"wkv.head_size", channels / settings.size("num_attention_heads")}};
  if (settings.text("model_type") == "rwkv6") {
    keys["time_mix_extra_dim"] = settings.size("time_maa_w1_rank") / 5;
    keys["time_decay_extra_dim"] = settings.size("time_decay_w1_rank");
  } else {
    keys["attention.decay_lora_rank"] = settings.size("w1_rank");
    keys["attention.iclr_lora_rank"] = settings.size("a1_rank");
    keys["attention.value_residual_mix_lora_rank"] = settings.size("v1_rank", 1);
    keys["attention.gate_lora_rank"] = settings.size("g1_rank");
  }
  return keys;
}

/// GGUF spells a World token as the inside of a Python literal of bytes.
std::string escaped(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes)
    text += byte < ' ' || byte > '~' || byte == '\\' ? fmt::format("\\x{:02x}", byte) : std::string(1, byte);
  return text;
}

json world_keys(const text::Codec& codec, int64_t vocabulary) {
  using enum text::GgufTokenType;
  json tokens = {"<s>"}, types = {kControl};
  for (int32_t id = 1; id < vocabulary; ++id) {
    const std::string bytes = codec.tokenizer.bytes(id);
    tokens.push_back(bytes.empty() ? fmt::format("[PAD{}]", id) : escaped(bytes));
    types.push_back(bytes.empty() ? kUnused : kNormal);
  }
  json keys = {{"tokenizer.ggml.model", "rwkv"},
               {"tokenizer.ggml.tokens", std::move(tokens)},
               {"tokenizer.ggml.token_type", std::move(types)},
               {"tokenizer.ggml.bos_token_id", 0},
               {"tokenizer.ggml.eos_token_id", 0},
               {"tokenizer.chat_template", codec.chat_template}};
  if (const auto id = codec.tokenizer.find(codec.turn_end)) keys["tokenizer.ggml.eot_token_id"] = *id;
  return keys;
}

}  // namespace

formats::Checkpoint rwkv_as_gguf(const formats::Checkpoint& model) {
  const nn::Settings settings(model.config);
  const std::string type = settings.text("model_type");
  if (type != "rwkv6" && type != "rwkv7")
    fail("GGUF has only versions 6 and 7 of RWKV; use --quantize at load instead");
  if (model.tensors.contains("blocks.0.att.time_state")) fail("GGUF cannot hold this model's tuned state");

  formats::Checkpoint gguf{.tensors = formats::rwkv_gguf_tensors(model), .mappings = model.mappings};
  const text::Codec codec = text::load_codec(model);
  const int64_t vocabulary = settings.size("vocab_size");
  gguf.gguf_metadata =
      codec.turn_end.empty() ? text::gguf_tokenizer_keys(model, vocabulary) : world_keys(codec, vocabulary);
  gguf.gguf_metadata["general.architecture"] = type;
  const json keys = settings_keys(settings);
  for (const auto& [key, value] : keys.items()) gguf.gguf_metadata[fmt::format("{}.{}", type, key)] = value;
  return gguf;
}

}  // namespace weft::api
