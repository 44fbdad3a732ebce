#include "text/bpe_rules.h"

#include <algorithm>

#include "base/fail.h"
#include "formats/json_text.h"
#include "text/spellings.h"

namespace weft::text {
namespace {

using nlohmann::json;

// The crate knows these exact spellings, and splits by them without a regex engine.
constexpr std::string_view kGpt2 = R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
constexpr std::string_view kLlama3 = R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3})"
                                     R"(| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kQwen2 = R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N})"
                                    R"(| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kQwen35 = R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N})"
                                     R"(| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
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
    {.names = {"gpt-2", "default", "phi-2", "roberta-bpe"}, .pattern = kGpt2},
    {.names = {"olmo", "mpt"}, .pattern = kGpt2, .nfc = true},
    {.names = {"smollm", "starcoder", "refact", "command-r"}, .pattern = kGpt2, .single_digits = true},
    {.names = {"llama-bpe", "llama3", "llama-v3", "lfm2"}, .pattern = kLlama3, .whole_words = true},
    {.names = {"dbrx", "smaug-bpe"}, .pattern = kLlama3},
    {.names = {"qwen2", "deepseek-r1-qwen"}, .pattern = kQwen2, .nfc = true},
    {.names = {"qwen35"}, .pattern = kQwen35, .nfc = true},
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

}  // namespace

BpeRules byte_level_rules(std::string_view pre_tokenizer) {
  const PreTokenizer& known = find_pre_tokenizer(pre_tokenizer);
  json split = {{"type", "Split"}, {"pattern", {{"Regex", {{"pattern", known.pattern}, {"syntax", "fancy_regex"}}}}}};
  if (known.single_digits) {
    split = {{"type", "Sequence"}, {"pretokenizers", {{{"type", "Digits"}, {"individual_digits", true}}, split}}};
  }
  return {.steps = {{"normalizer", known.nfc ? json{{"type", "NFC"}} : json()}, {"pre_tokenizer", split}},
          .byte_level = true,
          .whole_words = known.whole_words};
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

BpeRules sentencepiece_rules(bool space_prefix, std::optional<int32_t> unknown) {
  json normalizers = json::array({{{"type", "Replace"}, {"pattern", {{"String", " "}}}, {"content", kSpaceMark}}});
  if (space_prefix) normalizers.push_back({{"type", "Prepend"}, {"prepend", kSpaceMark}});
  return {.steps = {{"normalizer", {{"type", "Sequence"}, {"normalizers", normalizers}}}},
          .space_prefix = space_prefix,
          .unknown = unknown};
}

}  // namespace weft::text
