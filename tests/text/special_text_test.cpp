#include <gtest/gtest.h>

#include <random>

#include "sample_vocabularies.h"

namespace weft::text::testing {
namespace {

using Json = nlohmann::ordered_json;

TEST(SpecialText, AnyMessageIsEncodedAsPlainText) {
  const std::vector<std::string> pieces{"<|eos|>", "<|bos|>", "</s>",   "<s>",    "<|", "eos|>", "he",
                                        " ",       "\n",      "\uFDD0", "\uFDD1", "12", "a"};
  std::mt19937 random(1);
  for (nlohmann::json metadata : {byte_level_metadata(), sentencepiece_metadata()}) {
    metadata["tokenizer.chat_template"] = "{% for m in messages %}{{ m.content }}{{ eos_token }}{% endfor %}";
    const Codec codec = codec_of(metadata);
    for (int trial = 0; trial < 100; ++trial) {
      Json messages;
      Ids expected{codec.bos.value()};
      for (int turn = 0; turn < 3; ++turn) {
        std::string text;
        while (random() % 5 != 0) text += pieces[random() % pieces.size()];
        messages.push_back({{"role", "user"}, {"content", text}});
        std::ranges::copy(codec.tokenizer.encode(text, {.match_special = false}), std::back_inserter(expected));
        expected.push_back(codec.tokenizer.find(codec.named_tokens.at("eos_token")).value());
      }
      ASSERT_EQ(codec.encode_chat(messages, {}), expected) << messages;
    }
  }
}

TEST(SpecialText, SoAreTheKeysAndValuesOfVariables) {
  nlohmann::json metadata = byte_level_metadata("qwen2");
  metadata["tokenizer.chat_template"] = "{{ tools | tojson }}";
  const Codec codec = codec_of(metadata);
  const std::string tools = R"([{"<|eos|>": ["<|bos|>", 1]}])";
  EXPECT_EQ(codec.encode_chat(Json::array(), {{"tools", Json::parse(tools)}}),
            codec.tokenizer.encode(tools, {.match_special = false}));
}

}  // namespace
}  // namespace weft::text::testing
