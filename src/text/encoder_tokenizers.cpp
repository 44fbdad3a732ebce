#include "text/encoder_tokenizers.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "text/spellings.h"

namespace weft::text {
namespace {

using nlohmann::json;

class Marked final : public Tokenizer::Engine {
 public:
  Marked(Tokenizer plain, int32_t opening, int32_t closing)
      : plain_(std::move(plain)), opening_(opening), closing_(closing) {}

  std::vector<int32_t> encode(std::string_view text, EncodeOptions options) const override {
    std::vector<int32_t> ids = plain_.encode(text, options);
    if (!options.post_process) return ids;
    ids.insert(ids.begin(), opening_);
    ids.push_back(closing_);
    return ids;
  }
  std::string bytes(int32_t id, bool opens_text) const override { return plain_.bytes(id, opens_text); }
  std::string spelling(int32_t id) const override { return plain_.spelling(id); }
  std::optional<int32_t> find(std::string_view spelling) const override { return plain_.find(spelling); }

 private:
  Tokenizer plain_;
  int32_t opening_, closing_;
};

std::string base64(std::span<const uint8_t> bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t bit = 0; bit < 8 * bytes.size(); bit += 6) {
    const unsigned pair = bytes[bit / 8] << 8 | (bit / 8 + 1 < bytes.size() ? bytes[bit / 8 + 1] : 0);
    text += kDigits[pair >> (10 - bit % 8) & 63];
  }
  return text.append(-text.size() % 4, '=');
}

/// Completes a tokenizer.json, and reads it.
Tokenizer build(json definition, std::span<const Token> tokens) {
  definition["version"] = "1.0";
  json& added = definition["added_tokens"] = json::array();
  for (const Token& token : tokens) {
    if (token.kind != TokenKind::kSpecial) continue;
    json& entry = added.emplace_back(json{{"id", token.id}, {"content", token.spelling}, {"special", true}});
    for (const char* flag : {"single_word", "lstrip", "rstrip", "normalized"}) entry[flag] = false;
  }
  return Tokenizer::from_json(definition.dump(-1, ' ', false, json::error_handler_t::replace));
}

}  // namespace

Tokenizer word_piece_tokenizer(std::span<const Token> tokens, int32_t unknown, std::optional<bool> lower_case) {
  json vocabulary = json::object();
  for (const auto& token : tokens) {
    const std::string_view spelling = token.spelling;
    if (spelling.empty()) continue;
    const bool starts_word = spelling.starts_with(kSpaceMark) && spelling != kSpaceMark;
    vocabulary[token.kind == TokenKind::kSpecial ? std::string(spelling)
               : starts_word                     ? std::string(spelling.substr(std::string_view(kSpaceMark).size()))
                                                 : fmt::format("##{}", spelling)] = token.id;
  }
  const bool lower = lower_case.value_or(!vocabulary.contains("A"));
  return build({{"normalizer",
                 {{"type", "BertNormalizer"},
                  {"clean_text", true},
                  {"handle_chinese_chars", true},
                  {"strip_accents", nullptr},
                  {"lowercase", lower}}},
                {"pre_tokenizer", {{"type", "BertPreTokenizer"}}},
                {"decoder", {{"type", "WordPiece"}, {"prefix", "##"}, {"cleanup", true}}},
                {"model",
                 {{"type", "WordPiece"},
                  {"unk_token", tokens[unknown].spelling},
                  {"continuing_subword_prefix", "##"},
                  {"max_input_chars_per_word", 100},
                  {"vocab", std::move(vocabulary)}}}},
               tokens);
}

Tokenizer unigram_tokenizer(std::span<const Token> tokens, std::span<const float> scores, int32_t unknown,
                            std::span<const uint8_t> character_map) {
  json vocabulary = json::array();
  for (const Token& token : tokens) {
    // An unused token keeps its place under a spelling that no word can hold.
    const std::string spelling = token.spelling.empty() ? fmt::format(" {}", token.id) : std::string(token.spelling);
    vocabulary.push_back(json::array({spelling, token.spelling.empty() ? 0 : scores[token.id]}));
  }
  const json marks = {{"type", "Metaspace"}, {"replacement", kSpaceMark}, {"add_prefix_space", true}};
  return build({{"normalizer", character_map.empty()
                                   ? json()
                                   : json{{"type", "Precompiled"}, {"precompiled_charsmap", base64(character_map)}}},
                {"pre_tokenizer", {{"type", "Sequence"}, {"pretokenizers", {{{"type", "WhitespaceSplit"}}, marks}}}},
                {"decoder", marks},
                {"model", {{"type", "Unigram"}, {"unk_id", unknown}, {"vocab", std::move(vocabulary)}}}},
               tokens);
}

Tokenizer with_markers(Tokenizer plain, int32_t opening, int32_t closing) {
  return Tokenizer(std::make_shared<Marked>(std::move(plain), opening, closing));
}

}  // namespace weft::text
