#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "formats/gguf_texts.h"
#include "formats/json_text.h"
#include "text/bpe_rules.h"
#include "text/codec_readers.h"
#include "text/encoder_tokenizers.h"

namespace weft::text {
namespace {

using nlohmann::json;

// The "tokenizer.ggml." keys. Each getter checks the type, since the file may hold anything.
class TokenizerKeys {
 public:
  explicit TokenizerKeys(const json& metadata) : metadata_(metadata) {}

  std::string text(std::string_view key, std::string_view fallback) const {
    const json& value = get(key, &json::is_string);
    return value.is_null() ? std::string(fallback) : value.get<std::string>();
  }

  bool flag(std::string_view key, bool fallback) const {
    const json& value = get(key, &json::is_boolean);
    return value.is_null() ? fallback : value.get<bool>();
  }

  // Empty where the key is absent.
  template <class Check>
  std::span<const json> list(std::string_view key, Check is_item) const {
    const json& value = get(key, &json::is_array);
    if (value.is_null()) return {};
    const auto& items = value.get_ref<const json::array_t&>();
    if (!std::ranges::all_of(items, is_item)) fail("tokenizer.ggml.{} has items of the wrong type", key);
    return items;
  }

  void for_each_text(std::string_view key, const auto& take) const {
    const json& value = get(key, [](const json& list) { return list.is_array() || list.is_binary(); });
    if (!value.is_null() && !formats::for_each_text(value, take))
      fail("tokenizer.ggml.{} has items of the wrong type", key);
  }

  // Converters write an id out of range to mean none.
  std::optional<int32_t> token_id(std::string_view role, size_t tokens) const {
    const json& value = get(fmt::format("{}_token_id", role), &json::is_number_integer);
    if (value.is_null() || value.get<uint64_t>() >= tokens) return std::nullopt;
    return value.get<int32_t>();
  }

 private:
  template <class Check>
  const json& get(std::string_view key, Check has_type) const {
    const json& value = formats::member(metadata_, fmt::format("tokenizer.ggml.{}", key));
    if (!value.is_null() && !std::invoke(has_type, value)) fail("tokenizer.ggml.{} has the wrong type", key);
    return value;
  }

  const json& metadata_;
};

TokenKind token_kind(GgufTokenType gguf_type) {
  using enum GgufTokenType;
  if (gguf_type == kUnknown || gguf_type == kControl) return TokenKind::kSpecial;
  return gguf_type == kUserDefined ? TokenKind::kAdded : TokenKind::kOrdinary;
}

std::vector<Token> read_tokens(const TokenizerKeys& keys) {
  const auto types = keys.list("token_type", &json::is_number_integer);
  std::vector<Token> tokens;
  tokens.reserve(types.size());
  keys.for_each_text("tokens", [&](std::string_view spelling) {
    const size_t id = tokens.size();
    const auto type = id < types.size() ? types[id].get<GgufTokenType>() : GgufTokenType::kNormal;
    tokens.push_back({type == GgufTokenType::kUnused ? "" : spelling, static_cast<int32_t>(id), token_kind(type)});
  });
  if (tokens.empty()) fail("the GGUF file has no tokenizer");
  if (!types.empty() && types.size() != tokens.size()) {
    fail("the tokenizer has {} tokens but {} token types", tokens.size(), types.size());
  }
  return tokens;
}

// Phi-3's role markers swallow the whitespace after them, which GGUF does not record.
void mark_phi3_tokens(std::span<Token> tokens) {
  for (Token& token : tokens) {
    token.takes_following_space =
        token.spelling != "<unk>" && token.spelling != "<s>" && token.spelling != "<|endoftext|>";
  }
}

Tokenizer build_from_merges(const TokenizerKeys& keys, std::span<const Token> tokens, BpeRules rules) {
  const auto bpe = std::make_shared<Bpe>(std::move(rules), tokens);
  keys.for_each_text("merges", [&](std::string_view line) { bpe->add_merge(line); });
  return Tokenizer(bpe);
}

std::vector<float> read_scores(const TokenizerKeys& keys, size_t tokens) {
  const auto stored = keys.list("scores", [](const json& x) { return x.is_number() && !std::isnan(x.get<float>()); });
  if (!stored.empty() && stored.size() != tokens)
    fail("the tokenizer has {} tokens but {} scores", tokens, stored.size());
  std::vector<float> scores(tokens);
  std::ranges::transform(stored, scores.begin(), [](const json& score) { return score.get<float>(); });
  return scores;
}

Tokenizer build(const TokenizerKeys& keys, std::span<const Token> tokens, std::string_view model) {
  const int32_t unknown = keys.token_id("unknown", tokens.size()).value_or(0);
  if (model == "gpt2") return build_from_merges(keys, tokens, byte_level_rules(keys.text("pre", "default")));
  if (model == "gemma4") return build_from_merges(keys, tokens, sentencepiece_rules(false, unknown));
  if (model == "bert") {
    const bool stated = keys.flag("normalizer.lowercase", true) == keys.flag("normalizer.lowercase", false);
    return word_piece_tokenizer(tokens, unknown,
                                stated ? std::optional(keys.flag("normalizer.lowercase", true)) : std::nullopt);
  }
  if (model == "t5") {
    const auto stored = keys.list("precompiled_charsmap", &json::is_number_integer);
    std::vector<uint8_t> character_map(stored.size());
    std::ranges::transform(stored, character_map.begin(), [](const json& byte) { return byte.get<uint8_t>(); });
    return unigram_tokenizer(tokens, read_scores(keys, tokens.size()), unknown, character_map);
  }
  if (model != "llama") fail("unknown tokenizer model {:?}; weft has gpt2, llama, gemma4, bert, t5", model);
  const auto bpe = std::make_shared<Bpe>(sentencepiece_rules(keys.flag("add_space_prefix", true), unknown), tokens);
  bpe->set_scores(read_scores(keys, tokens.size()));
  return Tokenizer(bpe);
}

// Older files of BERT name its markers "cls" and "seperator" alone.
Tokenizer for_encoder(const TokenizerKeys& keys, Tokenizer plain, size_t tokens) {
  const auto first_of = [&](std::string_view role, std::string_view other_role) {
    const auto id = keys.token_id(role, tokens), other = keys.token_id(other_role, tokens);
    if (!id && !other) fail("the tokenizer has no {} token", role);
    return id ? *id : *other;
  };
  return with_markers(std::move(plain), first_of("bos", "cls"), first_of("seperator", "eos"));
}

}  // namespace

Codec read_gguf_codec(const json& metadata) {
  const TokenizerKeys keys(metadata);
  std::vector<Token> tokens = read_tokens(keys);
  const std::string model = keys.text("model", ""), pre_tokenizer = keys.text("pre", "default");
  const bool sentencepiece = model == "llama";

  const auto id_of = [&](std::string_view role) { return keys.token_id(role, tokens.size()); };
  std::optional<int32_t> bos = id_of("bos"), eos = id_of("eos");
  if (sentencepiece && tokens.size() > 2) bos = bos.value_or(1), eos = eos.value_or(2);
  const std::map<std::string, std::optional<int32_t>> named = {
      {"bos_token", bos}, {"eos_token", eos}, {"unk_token", id_of("unknown")}, {"pad_token", id_of("padding")}};
  for (const auto id : {bos, eos}) {
    if (id) tokens[*id].kind = TokenKind::kSpecial;
  }
  if (sentencepiece && formats::member(metadata, "general.architecture") == "phi3") mark_phi3_tokens(tokens);

  Codec codec{build(keys, tokens, model)};
  if (formats::member(metadata, "general.architecture") == "bert")
    codec.tokenizer = for_encoder(keys, codec.tokenizer, tokens.size());
  const bool usually_adds_bos =
      sentencepiece || pre_tokenizer.starts_with("llama") || pre_tokenizer == "tekken" || pre_tokenizer == "lfm2";
  // The first files of Gemma 4 deny that it needs one.
  if (keys.flag("add_bos_token", usually_adds_bos) || model == "gemma4") codec.bos = bos;
  for (const auto id : {eos, id_of("eot"), id_of("eom")}) {
    if (id) codec.stop_tokens.push_back(*id);
  }
  for (const auto& [name, id] : named) {
    if (id) codec.named_tokens[name] = tokens[*id].spelling;
  }
  const json& chat_template = formats::member(metadata, "tokenizer.chat_template");
  if (chat_template.is_string()) codec.chat_template = chat_template;
  return codec;
}

}  // namespace weft::text
