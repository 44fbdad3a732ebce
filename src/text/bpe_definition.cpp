#include "text/bpe_definition.h"

#include <algorithm>
#include <unordered_map>

#include "base/fail.h"
#include "formats/json_text.h"

namespace weft::text {
namespace {

using nlohmann::json;

// The crate knows these exact spellings, and splits by them without a regex engine.
constexpr std::string_view kGpt2 = R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
constexpr std::string_view kLlama3 = R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3})"
                                     R"(| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kQwen2 = R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N})"
                                    R"(| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kTekken = R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+)"
                                     R"(|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*)"
                                     R"(|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kGpt4o =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?)"
    R"(|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?)"
    R"(|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

struct PreTokenizer {
  std::vector<std::string_view> names;
  std::string_view pattern;
  bool single_digits = false;  // Every digit is split off before the pattern applies.
  bool whole_words = false;    // A word that is in the vocabulary skips the merges.
  bool nfc = false;
};

const std::vector<PreTokenizer> kKnown = {
    {.names = {"gpt-2", "default", "phi-2"}, .pattern = kGpt2},
    {.names = {"olmo", "mpt"}, .pattern = kGpt2, .nfc = true},
    {.names = {"smollm", "starcoder", "refact", "command-r"}, .pattern = kGpt2, .single_digits = true},
    {.names = {"llama-bpe", "llama3", "llama-v3"}, .pattern = kLlama3, .whole_words = true},
    {.names = {"dbrx", "smaug-bpe"}, .pattern = kLlama3},
    {.names = {"qwen2", "deepseek-r1-qwen"}, .pattern = kQwen2, .nfc = true},
    {.names = {"gpt-4o"}, .pattern = kGpt4o},
    {.names = {"tekken"}, .pattern = kTekken, .whole_words = true},
};

const PreTokenizer& find_pre_tokenizer(std::string_view name) {
  std::string names;
  for (const PreTokenizer& known : kKnown) {
    if (std::ranges::count(known.names, name) > 0) return known;
    for (const std::string_view other : known.names) names.append(names.empty() ? "" : ", ").append(other);
  }
  fail("unknown pre-tokenizer {:?}; weft has {}", name, names);
}

json replace_step(std::string_view from, std::string_view to) {
  return {{"type", "Replace"}, {"pattern", {{"String", from}}}, {"content", to}};
}

void append_quoted(std::string& out, std::string_view text) {
  out += '"';
  for (const char byte : text) {
    if (byte == '"' || byte == '\\' || static_cast<unsigned char>(byte) < ' ') {
      out += fmt::format("\\u{:04x}", static_cast<int>(byte));
    } else {
      out += byte;
    }
  }
  out += '"';
}

// An object's text without its closing brace, ready for more members.
std::string open_object(const json& object) {
  std::string text = object.dump(-1, ' ', false, json::error_handler_t::replace);
  text.back() = ',';
  return text;
}

}  // namespace

Merge parse_merge(std::string_view line) {
  const size_t space = line.find(' ', 1);
  if (space == std::string_view::npos) fail("the tokenizer's merge {:?} is not two tokens", line);
  return {line.substr(0, space), line.substr(space + 1)};
}

json byte_level_pipeline(std::string_view pre_tokenizer) {
  const PreTokenizer& known = find_pre_tokenizer(pre_tokenizer);
  json split = {{"type", "Split"}, {"pattern", {{"Regex", {{"pattern", known.pattern}, {"syntax", "fancy_regex"}}}}}};
  if (known.single_digits) {
    split = {{"type", "Sequence"}, {"pretokenizers", {{{"type", "Digits"}, {"individual_digits", true}}, split}}};
  }
  return {{"version", "2.0"},
          {"normalizer", known.nfc ? json{{"type", "NFC"}} : json()},
          {"pre_tokenizer", split},
          {"decoder", {{"type", "ByteLevel"}}},
          {"model", {{"type", "BPE"}, {"byte_level", true}, {"ignore_merges", known.whole_words}}}};
}

std::string_view pre_tokenizer_name(const json& definition) {
  using formats::member;
  const json& outer = member(definition, "pre_tokenizer");
  json pattern;
  bool digits = false;
  for (const json& step : member(outer, "type") == "Sequence" ? member(outer, "pretokenizers") : json::array({outer})) {
    if (member(step, "type") == "Split") pattern = member(member(step, "pattern"), "Regex");
    if (member(step, "type") == "ByteLevel" && member(step, "use_regex") != false) pattern = kGpt2;
    digits |= member(step, "individual_digits") == true;
  }
  const bool whole_words = member(member(definition, "model"), "ignore_merges") == true;
  const bool nfc = member(member(definition, "normalizer"), "type") == "NFC";
  const auto likeness = [&](const PreTokenizer& known) {
    if (pattern != known.pattern || digits != known.single_digits) return 0;
    return 1 + (whole_words == known.whole_words) + (nfc == known.nfc);
  };
  const PreTokenizer& best = *std::ranges::max_element(kKnown, {}, likeness);
  if (likeness(best) == 0) fail("GGUF has no name, that weft knows, for the way this tokenizer splits text");
  return best.names.front();
}

json sentencepiece_pipeline(bool add_space_prefix, std::string_view unknown) {
  json normalizers = json::array({replace_step(" ", "▁")});
  json decoders = json::array({replace_step("▁", " "), {{"type", "ByteFallback"}}, {{"type", "Fuse"}}});
  if (add_space_prefix) {
    normalizers.push_back({{"type", "Prepend"}, {"prepend", "▁"}});
    decoders.push_back({{"type", "Strip"}, {"content", " "}, {"start", 1}, {"stop", 0}});
  }
  json model = {{"type", "BPE"}, {"byte_level", false}, {"byte_fallback", true}, {"fuse_unk", true}};
  if (!unknown.empty()) model["unk_token"] = unknown;
  return {{"version", "2.0"},
          {"normalizer", {{"type", "Sequence"}, {"normalizers", normalizers}}},
          {"decoder", {{"type", "Sequence"}, {"decoders", decoders}}},
          {"model", model}};
}

std::vector<Merge> sentencepiece_merges(std::span<const Token> tokens, std::span<const float> scores) {
  std::unordered_map<std::string_view, int32_t> ids(tokens.size());
  std::vector<Token> ranked;
  for (const Token& token : tokens) {
    if (token.kind == TokenKind::kOrdinary && ids.emplace(token.spelling, token.id).second) ranked.push_back(token);
  }
  std::ranges::stable_sort(ranked, std::greater(), [&](const Token& token) { return scores[token.id]; });

  std::vector<Merge> merges;
  for (const Token& token : ranked) {
    const size_t first = merges.size();
    for (size_t cut = 1; cut < token.spelling.size(); ++cut) {
      const Merge merge = {token.spelling.substr(0, cut), token.spelling.substr(cut)};
      if (ids.contains(merge.first) && ids.contains(merge.second)) merges.push_back(merge);
    }
    std::ranges::sort(std::span(merges).subspan(first), {}, [&](const Merge& merge) { return ids.at(merge.first); });
  }
  return merges;
}

Tokenizer build_bpe(json pipeline, std::span<const Token> tokens, std::span<const Merge> merges) {
  // An added token is spelt as plain text, which the crate would decode as byte-level letters.
  const bool byte_level = pipeline["model"]["byte_level"];
  Tokenizer::TextById verbatim;
  json& added = pipeline["added_tokens"] = json::array();
  for (const Token& token : tokens) {
    if (token.kind == TokenKind::kOrdinary || token.spelling.empty()) continue;
    json entry = {{"id", token.id}, {"content", token.spelling}, {"special", token.kind == TokenKind::kSpecial}};
    for (const char* flag : {"single_word", "lstrip", "normalized", "control"}) entry[flag] = false;
    entry["rstrip"] = token.takes_following_space;
    added.push_back(std::move(entry));
    if (byte_level && token.kind == TokenKind::kAdded) verbatim[token.id] = token.spelling;
  }

  // The two big tables go straight to text: a JSON tree of them would cost as much as the tokenizer itself.
  const std::string model = open_object(pipeline["model"]);
  pipeline.erase("model");
  std::string text = open_object(pipeline) + R"("model":)" + model + R"("vocab":{)";
  text.reserve(text.size() + 24 * (tokens.size() + merges.size()));
  for (const Token& token : tokens) {
    if (token.spelling.empty()) continue;
    if (text.back() != '{') text += ',';
    append_quoted(text, token.spelling);
    text.append(":").append(std::to_string(token.id));
  }
  text += R"(},"merges":[)";
  for (const auto& [left, right] : merges) {
    text += text.back() == '[' ? "[" : ",[";
    append_quoted(text, left);
    text += ',';
    append_quoted(text, right);
    text += ']';
  }
  text += "]}}";
  return Tokenizer::from_current_json(text, std::move(verbatim));
}

}  // namespace weft::text
