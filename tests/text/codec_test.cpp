#include "formats/sample_files.h"
#include "sample_vocabularies.h"
#include "text/stream_decoder.h"

namespace weft::text::testing {
namespace {

using formats::testing::FailsWith;
using nlohmann::json;

const nlohmann::ordered_json kGreeting = nlohmann::ordered_json::parse(R"([{"role": "user", "content": "he"}])");

Ids encode_with(const std::string& pre_tokenizer, std::string_view text) {
  return codec_of(byte_level_metadata(pre_tokenizer)).tokenizer.encode(text);
}

TEST(GgufCodec, ReadsAWorldVocabularyThatStaysAsStored) {
  std::string stored;
  for (const std::string spelling : {"<s>", "a", "\\n"})
    stored += formats::testing::pack(uint64_t{spelling.size()}) + spelling;
  const json metadata = {{"tokenizer.ggml.model", "rwkv"},
                         {"tokenizer.ggml.tokens", json::binary({stored.begin(), stored.end()})}};
  EXPECT_EQ(load_codec({.config = {{"model_type", "rwkv7"}}, .gguf_metadata = metadata}).encode_prompt("a\n"),
            (Ids{1, 2}));
}

TEST(GgufCodec, MergesByteLevelTokens) {
  EXPECT_EQ(encode_with("gpt-2", "he he€\"\\"), (Ids{kHe, kSpaceHe, kEuroStart, 0xac, '"', '\\'}));
}

TEST(GgufCodec, SplitsDigitsAsThePreTokenizerSays) {
  EXPECT_EQ(encode_with("gpt-2", "1234"), (Ids{k1234}));
  EXPECT_EQ(encode_with("llama-bpe", "1234"), (Ids{k123, '4'}));
  for (const char* name : {"qwen2", "smollm", "tekken"})
    EXPECT_EQ(encode_with(name, "1234"), (Ids{'1', '2', '3', '4'}));
}

TEST(GgufCodec, Llama3TakesAWholeWordThatNoMergeMakes) {
  EXPECT_EQ(encode_with("llama-bpe", "xyz"), (Ids{kXyz}));
  EXPECT_EQ(encode_with("qwen2", "xyz"), (Ids{'x', 'y', 'z'}));
}

TEST(GgufCodec, QwenComposesAccents) { EXPECT_EQ(encode_with("qwen2", "e\u0301"), (Ids{0xc3, 0xa9})); }

TEST(GgufCodec, SentencePieceMergesByScoreAndFallsBackOnBytes) {
  json metadata = sentencepiece_metadata();
  const Codec codec = codec_of(metadata);
  EXPECT_EQ(codec.encode_prompt("abc bc"), (Ids{1, kSpaceA, kBc, kSpaceBc}));
  EXPECT_EQ(codec.encode_prompt("ab\né"),
            (Ids{1, kSpace, kAb, kFirstByte + '\n', kFirstByte + 0xc3, kFirstByte + 0xa9}));
  EXPECT_EQ(codec.encode_prompt("<s>a</s>a"), (Ids{1, kSpaceA, 2, kSpaceA}));
  metadata["tokenizer.ggml.add_space_prefix"] = false;
  EXPECT_EQ(codec_of(metadata).encode_prompt("a a"), (Ids{1, kA, kSpaceA}));
}

TEST(GgufCodec, AddedTokensInsideTextAreOneId) {
  const Tokenizer tokenizer = codec_of(byte_level_metadata()).tokenizer;
  const Ids ids = tokenizer.encode("he<|eos|>he<think é> he");
  EXPECT_EQ(ids, (Ids{kHe, kEos, kHe, kThink, kSpaceHe}));
  EXPECT_EQ(decode(tokenizer, ids), "hehe<think é> he");
  EXPECT_EQ(decode(tokenizer, tokenizer.encode("<|eos|>", {.match_special = false})), "<|eos|>");
}

TEST(GgufCodec, TakesALongRunOfOneLetter) {
  EXPECT_EQ(encode_with("llama-bpe", std::string(131072, 'a')), Ids(131072, 'a'));
  EXPECT_EQ(codec_of(sentencepiece_metadata()).tokenizer.encode(std::string(131072, 'a')).size(), 131072U);
}

TEST(GgufCodec, ReadsInvalidUtf8AsReplacementCharacters) {
  EXPECT_EQ(encode_with("gpt-2", "a\xff"), (Ids{'a', 0xef, 0xbf, 0xbd}));
}

TEST(GgufCodec, AChatPromptHasOneBosOnlyWhereTheModelOrTemplateWantsIt) {
  const auto prompt = [](const std::string& pre_tokenizer, const std::string& opening) {
    json metadata = byte_level_metadata(pre_tokenizer);
    metadata["tokenizer.chat_template"] = opening + "{{ messages[0].content }}";
    const Codec codec = codec_of(metadata);
    return codec.encode_prompt(codec.render_chat(kGreeting));
  };
  EXPECT_EQ(prompt("llama-bpe", "{{ bos_token }}"), (Ids{kBos, kHe}));
  EXPECT_EQ(prompt("llama-bpe", ""), (Ids{kBos, kHe}));
  EXPECT_EQ(prompt("qwen2", "{{ bos_token }}"), (Ids{kBos, kHe}));
  EXPECT_EQ(prompt("qwen2", ""), (Ids{kHe}));
}

TEST(GgufCodec, StopsOnTheUnionOfEverySource) {
  const Codec codec = load_codec({.config = {{"eos_token_id", 7}},
                                  .generation_config = {{"eos_token_id", {9, 7, -1}}},
                                  .gguf_metadata = byte_level_metadata()});
  EXPECT_EQ(codec.stop_tokens, (Ids{7, 9, kEos, kEot}));
}

TEST(GgufCodec, NamesWhatIsWrong) {
  const auto with = [](const std::string& key, const json& value) {
    json metadata = byte_level_metadata();
    metadata["tokenizer.ggml." + key] = value;
    return [metadata] { codec_of(metadata); };
  };
  EXPECT_THAT(with("tokens", nullptr), FailsWith("has no tokenizer"));
  EXPECT_THAT(with("tokens", {1, 2}), FailsWith("tokenizer.ggml.tokens", "wrong type"));
  EXPECT_THAT(with("token_type", {1, 1}), FailsWith("268 tokens but 2 token types"));
  EXPECT_THAT(with("model", "plamo2"), FailsWith("\"plamo2\""));
  EXPECT_THAT(with("pre", "novel"), FailsWith("\"novel\"", "llama-bpe"));
  EXPECT_THAT(with("merges", {"he"}), FailsWith("\"he\" is not two tokens"));
  EXPECT_THAT(with("merges", {"q q"}), FailsWith("cannot read the tokenizer", "qq"));
  EXPECT_THAT([] { (void)codec_of(byte_level_metadata()).render_chat(kGreeting); }, FailsWith("no chat template"));
}

class FolderCodec : public formats::testing::FolderTest {
 protected:
  // Its post-processor puts <s> first.
  void write_tokenizer_json() const {
    write("tokenizer.json", R"({"version": "1.0",
      "added_tokens": [{"id": 3, "content": "<s>", "special": true,
                        "single_word": false, "lstrip": false, "rstrip": false, "normalized": false}],
      "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
      "post_processor": {"type": "TemplateProcessing",
        "single": [{"SpecialToken": {"id": "<s>", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}],
        "pair": [{"Sequence": {"id": "A", "type_id": 0}}, {"Sequence": {"id": "B", "type_id": 1}}],
        "special_tokens": {"<s>": {"id": "<s>", "ids": [3], "tokens": ["<s>"]}}},
      "model": {"type": "BPE", "vocab": {"h": 0, "e": 1, "he": 2}, "merges": ["h e"]}})");
  }

  Codec load() const { return load_codec({.folder = folder}); }
};

TEST_F(FolderCodec, TakesBosFromThePostProcessorUnlessTheSettingsRefuse) {
  write_tokenizer_json();
  EXPECT_EQ(load().encode_prompt("heh"), (Ids{3, 2, 0}));
  EXPECT_EQ(load().encode_prompt("<s>he"), (Ids{3, 2}));
  write("tokenizer_config.json", R"({"add_bos_token": false})");
  EXPECT_EQ(load().encode_prompt("he"), (Ids{2}));
}

TEST_F(FolderCodec, FindsTheTemplateInEachOfItsPlaces) {
  write_tokenizer_json();
  write("tokenizer_config.json", R"({"eos_token": {"content": "<s>"}, "chat_template": "one{{ eos_token }}"})");
  EXPECT_EQ(load().render_chat(kGreeting), "one<s>");
  EXPECT_EQ(load().stop_tokens, (Ids{3}));
  write("tokenizer_config.json",
        R"({"chat_template": [{"name": "tool_use", "template": "no"}, {"name": "default", "template": "named"}]})");
  EXPECT_EQ(load().render_chat(kGreeting), "named");
  write("chat_template.jinja", "file {{ add_generation_prompt and messages[0].role }}");
  EXPECT_EQ(load().render_chat(kGreeting), "file user");
}

TEST_F(FolderCodec, ReadsVocabularyAndMerges) {
  write("vocab.json", R"({"h": 0, "e": 1, "he": 2, "Ġ": 3, "Ġhe": 4, "<|endoftext|>": 5})");
  write("merges.txt", "#version: 0.2\r\nh e\r\nĠ he\r\n");
  write("tokenizer_config.json", R"({"added_tokens_decoder": {"9": {"content": "<x>", "special": false}}})");
  const Codec codec = load();
  const Ids ids = codec.encode_prompt("he he<|endoftext|><x>");
  EXPECT_EQ(ids, (Ids{2, 4, 5, 9}));
  EXPECT_EQ(decode(codec.tokenizer, ids), "he he<x>");
}

TEST_F(FolderCodec, ReadsFilesHoweverTheyWereSaved) {
  const auto as_utf16 = [&](const std::string& name) {
    std::string wide = "\xFF\xFE";
    for (const char ascii : formats::testing::read_file(folder / name)) wide += {ascii, 0};
    write(name, wide);
  };
  write("vocab.json", R"({"h": 0, "e": 1, "he": 2})");
  write("merges.txt", "\uFEFF#version: 0.2\nh e ");
  write("tokenizer_config.json", R"({"chat_template": "a\r\nb"})");
  for (const char* name : {"vocab.json", "tokenizer_config.json"}) as_utf16(name);
  EXPECT_EQ(load().encode_prompt("he"), Ids{2});
  EXPECT_EQ(load().render_chat(kGreeting), "a\nb");

  write_tokenizer_json();
  write("chat_template.jinja", "c\r\nd\r\n");
  for (const char* name : {"tokenizer.json", "chat_template.jinja"}) as_utf16(name);
  EXPECT_EQ(load().encode_prompt("he"), (Ids{3, 2}));
  EXPECT_EQ(load().render_chat(kGreeting), "c\nd");
}

TEST_F(FolderCodec, NamesWhatIsWrong) {
  EXPECT_THAT([&] { load(); }, FailsWith(folder.string(), "needs tokenizer.json"));
  write("tokenizer.json", R"({"model": {"vocab")");
  EXPECT_THAT([&] { load(); }, FailsWith(folder.string(), "cannot read the tokenizer"));
  write("tokenizer.json", "version https://git-lfs.github.com/spec/v1");
  EXPECT_THAT([&] { load(); }, FailsWith("tokenizer.json", "git-lfs"));
}

}  // namespace
}  // namespace weft::text::testing
