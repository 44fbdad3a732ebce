#include "text/grammar.h"

#include "formats/sample_files.h"
#include "sample_vocabularies.h"

namespace weft::text::testing {
namespace {

using formats::testing::FailsWith;
using Kind = Grammar::Kind;

constexpr int32_t kRows = 300;  // More than the tokenizer has.

Matcher compile(Kind kind, const std::string& source) {
  static const Codec codec = codec_of(byte_level_metadata());
  static const GrammarCompiler compiler(codec.tokenizer, kRows, codec.stop_tokens);
  return compiler.compile({kind, source});
}

Ids allowed(Matcher& matcher) {
  std::vector<uint32_t> mask((kRows + 31) / 32);
  matcher.allow(mask);
  Ids ids;
  for (int32_t id = 0; id < 32 * std::ssize(mask); ++id) {
    if ((mask[id / 32] >> id % 32 & 1) != 0) ids.push_back(id);
  }
  return ids;
}

TEST(Grammar, AllowsJustTheTokensThatFit) {
  Matcher matcher = compile(Kind::kRegex, "12(3|€)?");
  EXPECT_EQ(allowed(matcher), (Ids{'1', k12, k123}));
  ASSERT_TRUE(matcher.take(k12));
  Matcher copy = matcher;
  ASSERT_TRUE(matcher.take("3"));
  EXPECT_EQ(allowed(matcher), (Ids{kEos, kEot}));
  EXPECT_EQ(allowed(copy), (Ids{'3', 0xe2, kEuroStart, kEos, kEot}));
  EXPECT_FALSE(copy.take(kHe));
}

TEST(Grammar, FreeTextHasNoSpecialOrUnusedToken) {
  Matcher matcher = compile(Kind::kLark, "start: /(?s:.+)/");
  EXPECT_THAT(allowed(matcher), ::testing::Each(::testing::AnyOf(::testing::Lt(kBos), kThink)));
}

TEST(Grammar, JsonKeepsItsSchemasOrderAndCannotRunOnInWhitespace) {
  const Matcher matcher = compile(Kind::kJsonSchema, R"({"type": "object", "required": ["z", "a"],
      "properties": {"z": {"type": "integer"}, "a": {"type": "null"}}})");
  EXPECT_TRUE(Matcher(matcher).take("{\n  \"z\": 1,\n  \"a\":null\n}"));
  EXPECT_FALSE(Matcher(matcher).take(R"({"a")"));
  EXPECT_FALSE(Matcher(matcher).take("{\n\n"));
}

TEST(Grammar, NamesWhatIsWrong) {
  const auto with = [](Kind kind, const std::string& source) { return [=] { (void)compile(kind, source); }; };
  EXPECT_THAT(with(Kind::kJsonSchema, "{"), FailsWith("cannot read the JSON schema"));
  EXPECT_THAT(with(Kind::kJsonSchema, std::string(5000, '[') + std::string(5000, ']')), FailsWith("JSON schema"));
  EXPECT_THAT(with(Kind::kJsonSchema, R"({"type": "array", "uniqueItems": true})"), FailsWith("uniqueItems"));
  EXPECT_THAT(with(Kind::kJsonSchema, R"({"$ref": "other.json"})"), FailsWith("other.json"));
  EXPECT_THAT(with(Kind::kRegex, "(a"), FailsWith("regular expression"));
  EXPECT_THAT(with(Kind::kLark, "start: missing"), FailsWith("missing"));
  EXPECT_THAT(with(Kind::kRegex, std::string(300'000, 'a')), FailsWith("the most is"));
}

}  // namespace
}  // namespace weft::text::testing
