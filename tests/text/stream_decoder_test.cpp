#include "text/stream_decoder.h"

#include <gtest/gtest.h>

#include <random>

#include "sample_vocabularies.h"
#include "text/utf8.h"

namespace weft::text::testing {
namespace {

// Checks each piece on the way.
std::string stream(const Tokenizer& tokenizer, const Ids& ids) {
  StreamDecoder decoder(tokenizer);
  std::string text;
  for (const int32_t id : ids) {
    const std::string piece = decoder.push(id);
    EXPECT_EQ(repair_utf8(piece), piece);
    text += piece;
  }
  return text + decoder.finish();
}

TEST(StreamDecoder, HoldsBackPartOfACharacter) {
  StreamDecoder decoder(codec_of(byte_level_metadata()).tokenizer);
  EXPECT_EQ(decoder.push(kEuroStart), "");
  EXPECT_EQ(decoder.push(0xac), "€");
  EXPECT_EQ(decoder.push(kEuroStart), "");
  EXPECT_EQ(decoder.finish(), "\uFFFD");
}

TEST(StreamDecoder, SpecialAndUnknownIdsHaveNoText) {
  EXPECT_EQ(decode(codec_of(byte_level_metadata()).tokenizer, Ids{kBos, 'a', kPad, 151935, INT32_MAX, -1, 'b'}), "ab");
  EXPECT_EQ(decode(codec_of(sentencepiece_metadata()).tokenizer, Ids{1, 99999, kSpaceA, -1, 2, kSpaceA}), "a a");
}

TEST(StreamDecoder, AContinuationKeepsItsLeadingSpace) {
  const Tokenizer tokenizer = codec_of(sentencepiece_metadata()).tokenizer;
  EXPECT_EQ(StreamDecoder(tokenizer).push(kSpaceA), "a");
  EXPECT_EQ(StreamDecoder(tokenizer, /*continues_text=*/true).push(kSpaceA), " a");
}

TEST(StreamDecoder, RandomTextComesBackWhole) {
  const std::vector<std::string> parts = {" ", "  ", "a",  "bc", "he",     "\n",  "12",
                                          "é", "€",  "語", "🙂", "\uFFFD", {'\0'}};
  std::mt19937 random(1);
  for (const Codec& codec : {codec_of(byte_level_metadata()), codec_of(sentencepiece_metadata())}) {
    for (int trial = 0; trial < 500; ++trial) {
      std::string text;
      for (unsigned n = random() % 12; n > 0; --n) text += parts[random() % parts.size()];
      ASSERT_EQ(stream(codec.tokenizer, codec.encode_prompt(text)), text);
    }
  }
}

TEST(StreamDecoder, RandomBytesDecodeAsTheyWouldAllAtOnce) {
  const std::string choices = "a\x80\x9f\xa0\xbf\xc0\xc3\xe0\xe2\xed\xf0\xf4\xf5\xff";
  std::mt19937 random(2);
  const std::pair<Codec, int32_t> cases[] = {{codec_of(byte_level_metadata()), 0},
                                             {codec_of(sentencepiece_metadata()), kFirstByte}};
  for (const auto& [codec, first_byte] : cases) {
    for (int trial = 0; trial < 2000; ++trial) {
      std::string bytes;
      Ids ids;
      for (unsigned n = random() % 10; n > 0; --n) {
        bytes += choices[random() % choices.size()];
        ids.push_back(first_byte + static_cast<unsigned char>(bytes.back()));
      }
      ASSERT_EQ(stream(codec.tokenizer, ids), repair_utf8(bytes));
    }
  }
}

}  // namespace
}  // namespace weft::text::testing
