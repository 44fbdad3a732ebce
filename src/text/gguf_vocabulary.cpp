#include "text/gguf_vocabulary.h"

#include "base/fail.h"
#include "formats/checkpoint.h"
#include "formats/json_text.h"
#include "text/bpe_rules.h"
#include "text/codec_readers.h"
#include "text/spellings.h"

namespace weft::text {
namespace {

using formats::member;
using nlohmann::json;

constexpr std::string_view kSample = "It's 1234567 o'CLOCK, and the weather   is fine!\n\n\tnaïve 東京 🙂 camelCase";

struct GgufTokens {
  std::vector<std::string> spellings;
  std::vector<GgufTokenType> types;

  GgufTokens(const json& definition, int64_t rows, bool sentencepiece) : types(rows, GgufTokenType::kUnused) {
    for (int64_t id = 0; id < rows; ++id) spellings.push_back(fmt::format("[PAD{}]", id));
    const json& model = member(definition, "model");
    for (const auto& [spelling, id] : member(model, "vocab").items()) {
      const bool byte = sentencepiece && fallback_byte(spelling);
      set(id, spelling, byte ? GgufTokenType::kByte : GgufTokenType::kNormal);
    }
    for (const json& token : member(definition, "added_tokens")) {
      const std::string spelling = token.at("content");
      if (member(model, "unk_token") == spelling) {
        set(token.at("id"), spelling, GgufTokenType::kUnknown);
      } else if (member(token, "special") == true) {
        set(token.at("id"), spelling, GgufTokenType::kControl);
      } else {
        set(token.at("id"), sentencepiece ? with_plain_spaces(spelling) : spelling, GgufTokenType::kUserDefined);
      }
    }
  }

  // Gemma 3's tokenizer has an image token past the text model's last row.
  void set(size_t id, std::string spelling, GgufTokenType type) {
    if (id >= types.size()) return;
    spellings[id] = std::move(spelling);
    types[id] = type;
  }
};

// tokenizer.json has each as "left right", or as a pair.
std::vector<std::string> merges_of(const json& definition, std::string_view separator) {
  std::vector<std::string> merges;
  for (const json& entry : member(member(definition, "model"), "merges")) {
    std::string line = entry.is_string() ? entry.get<std::string>() : entry.at(0).get<std::string>() + ' ';
    const size_t space = entry.is_string() ? line.find(' ', 1) : line.size() - 1;
    if (!entry.is_string()) line += entry.at(1).get<std::string>();
    merges.push_back(line.replace(space, 1, separator));
  }
  return merges;
}

// SentencePiece joins first what scores best, so a token's score falls with the rank of its first merge.
std::vector<double> scores_of(const json& definition, int64_t rows) {
  const std::vector<std::string> joined = merges_of(definition, "");
  const json& ids = member(member(definition, "model"), "vocab");
  std::vector<double> scores(rows, -static_cast<double>(joined.size()));
  for (size_t rank = joined.size(); rank-- > 0;) {
    const json& id = member(ids, joined[rank]);
    if (id.is_number_unsigned() && id < rows) scores[id] = -static_cast<double>(rank);
  }
  return scores;
}

json special_token_keys(const Codec& codec, int64_t rows) {
  json keys = {{"add_bos_token", codec.bos.has_value()}};
  for (const auto& [key, role] : {std::pair("bos_token_id", "bos_token"),
                                  {"eos_token_id", "eos_token"},
                                  {"unknown_token_id", "unk_token"},
                                  {"padding_token_id", "pad_token"}}) {
    const auto id =
        codec.named_tokens.contains(role) ? codec.tokenizer.find(codec.named_tokens.at(role)) : std::nullopt;
    if (id && *id < rows) keys[key] = *id;
  }
  if (codec.bos) keys["bos_token_id"] = *codec.bos;
  for (const int32_t id : codec.stop_tokens) {
    if (id < rows && member(keys, "eos_token_id") != id)
      keys[keys.contains("eot_token_id") ? "eom_token_id" : "eot_token_id"] = id;
  }
  return keys;
}

}  // namespace

json gguf_tokenizer_keys(const formats::Checkpoint& model, int64_t rows) {
  const Codec codec = load_codec(model);
  const json definition = formats::read_json_object(model.folder / "tokenizer.json");
  if (member(member(definition, "model"), "type") == "Unigram") fail("only BPE tokenizers can be written as GGUF");
  const bool sentencepiece = member(member(definition, "model"), "byte_fallback") == true;
  const GgufTokens vocabulary(definition, rows, sentencepiece);

  json own = special_token_keys(codec, rows);
  own.update({{"model", sentencepiece ? "llama" : "gpt2"},
              {"tokens", vocabulary.spellings},
              {"token_type", vocabulary.types}});
  if (sentencepiece) {
    own["scores"] = scores_of(definition, rows);
    own["add_space_prefix"] = codec.tokenizer.spelling(codec.tokenizer.encode("a").at(0)).starts_with(kSpaceMark);
  } else {
    own["pre"] = pre_tokenizer_name(definition);
    own["merges"] = merges_of(definition, " ");
  }

  json keys;
  for (const auto& [key, value] : own.items()) keys["tokenizer.ggml." + key] = std::move(value);
  if (!codec.chat_template.empty()) keys["tokenizer.chat_template"] = codec.chat_template;
  if (read_gguf_codec(keys).encode_prompt(kSample) != codec.encode_prompt(kSample))
    fail("GGUF cannot express this tokenizer: it would split text differently");
  return keys;
}

}  // namespace weft::text
