#include "text/codec.h"

#include <algorithm>

#include "base/fail.h"
#include "formats/checkpoint.h"
#include "formats/json_text.h"
#include "formats/rwkv.h"
#include "text/chat_template.h"
#include "text/codec_readers.h"
#include "text/rwkv_codec.h"
#include "text/special_text.h"

namespace weft::text {
namespace {

constexpr std::string_view kTurnEnds[] = {"<|eot_id|>",    "<|eom_id|>",    "<|im_end|>",      "<|end|>",
                                          "<end_of_turn>", "<|endoftext|>", "<|end_of_text|>", "<turn|>"};

// `ids` is one id, a list of them, or null.
void append_ids(std::vector<int32_t>& out, const nlohmann::json& ids) {
  for (const auto& id : ids) {
    if (id.is_number_integer() && id >= 0 && id <= INT32_MAX) out.push_back(id);
  }
}

std::vector<int32_t> with_bos(std::optional<int32_t> bos, std::vector<int32_t> ids) {
  if (bos && (ids.empty() || ids.front() != *bos)) ids.insert(ids.begin(), *bos);
  return ids;
}

std::string render(const Codec& codec, const nlohmann::ordered_json& messages, nlohmann::ordered_json variables) {
  if (codec.chat_template.empty()) fail("the model has no chat template, so it can only continue plain text");
  variables["messages"] = messages;
  variables["add_generation_prompt"] = true;
  for (const char* name : {"tools", "documents"}) variables.emplace(name, nullptr);
  for (const auto& [name, spelling] : codec.named_tokens) variables[name] = spelling;
  return render_chat_template(codec.chat_template, variables);
}

}  // namespace

std::vector<int32_t> Codec::encode_prompt(std::string_view text, EncodeOptions options) const {
  return with_bos(bos, tokenizer.encode(text, options));
}

std::string Codec::render_chat(const nlohmann::ordered_json& messages) const { return render(*this, messages, {}); }

std::vector<int32_t> Codec::encode_chat(const nlohmann::ordered_json& messages,
                                        const nlohmann::ordered_json& variables) const {
  const std::string text = render(*this, escape_special(tokenizer, messages), escape_special(tokenizer, variables));
  return with_bos(bos, encode_escaped(tokenizer, text));
}

Codec load_codec(const formats::Checkpoint& checkpoint) {
  if (formats::is_rwkv(checkpoint)) {
    if (std::optional<Codec> codec = read_rwkv_codec(checkpoint)) return std::move(*codec);
  }
  const bool gguf = checkpoint.folder.empty();
  Codec codec =
      gguf ? read_gguf_codec(checkpoint.gguf_metadata) : read_folder_codec(checkpoint.folder, checkpoint.config);

  std::vector<int32_t>& stops = codec.stop_tokens;
  append_ids(stops, formats::member(checkpoint.config, "eos_token_id"));
  append_ids(stops, formats::member(checkpoint.generation_config, "eos_token_id"));
  // GGUF loses the generation config's list, and some folders forget the token with which their template ends a turn.
  for (const std::string_view spelling : kTurnEnds) {
    const auto id = codec.tokenizer.find(spelling);
    if (!id) continue;
    const bool special = codec.tokenizer.bytes(*id).empty();
    if ((gguf && special) || codec.chat_template.find(spelling) != std::string::npos) stops.push_back(*id);
  }
  std::ranges::sort(stops);
  stops.erase(std::ranges::unique(stops).begin(), stops.end());
  return codec;
}

}  // namespace weft::text
