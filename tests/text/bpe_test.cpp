// weft's merging against the `tokenizers` crate's, on random vocabularies.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "text/bpe_rules.h"
#include "text/spellings.h"

namespace weft::text {
namespace {

using nlohmann::json;

constexpr std::array<std::string_view, 6> kLetters{"a", "b", "c", " ", "é", "\n"};

TEST(Bpe, AgreesWithTheCrateOnRandomMerges) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    std::vector<std::string> spellings, parts;
    spellings.reserve(256);
    for (int byte = 0; byte < 256; ++byte)
      spellings.push_back(to_byte_letters(std::string(1, static_cast<char>(byte))));
    for (const char byte : std::string_view("abc é\n")) parts.push_back(to_byte_letters({&byte, 1}));
    std::vector<std::array<std::string, 2>> merges;
    for (int i = 0; i < 200; ++i) {
      const auto pick = [&] { return parts[random() % (1 + random() % parts.size())]; };
      const std::array merge{pick(), pick()};
      if (std::ranges::count(merges, merge) > 0) continue;
      merges.push_back(merge);
      if (std::ranges::count(spellings, merge[0] + merge[1]) == 0)
        parts.push_back(spellings.emplace_back(merge[0] + merge[1]));
    }

    const BpeRules rules = byte_level_rules(seed % 2 == 0 ? "qwen2" : "llama-bpe");
    json definition = rules.steps;
    definition["version"] = "2.0";
    definition["decoder"] = {{"type", "ByteLevel"}};
    definition["model"] = {
        {"type", "BPE"}, {"byte_level", true}, {"ignore_merges", rules.whole_words}, {"merges", merges}};
    std::vector<Token> tokens;
    for (const std::string& spelling : spellings) {
      definition["model"]["vocab"][spelling] = tokens.size();
      tokens.push_back({spelling, static_cast<int32_t>(tokens.size())});
    }
    const Tokenizer reference = Tokenizer::from_json(definition.dump());
    Bpe bpe(rules, tokens);
    for (const auto& [left, right] : merges) bpe.add_merge(fmt::format("{} {}", left, right));

    std::string text;
    for (int i = 0; i < 3000; ++i) text += kLetters[random() % (random() % 4 == 0 ? kLetters.size() : 3)];
    ASSERT_EQ(bpe.encode(text, {}), reference.encode(text)) << "seed " << seed;
    for (const Token& token : tokens) ASSERT_EQ(bpe.bytes(token.id, false), reference.bytes(token.id));
  }
}

}  // namespace
}  // namespace weft::text
