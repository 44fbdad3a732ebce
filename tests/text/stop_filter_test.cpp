#include "text/stop_filter.h"

#include <gtest/gtest.h>
#include <weft/error.h>

#include <optional>
#include <random>

namespace weft::text {
namespace {

// The slow twin: tries every end, and at each every start.
std::optional<std::string> text_before_stop(const std::string& text, const std::vector<std::string>& stops) {
  for (size_t end = 1; end <= text.size(); ++end) {
    for (size_t start = 0; start < end; ++start) {
      for (const std::string& stop : stops) {
        if (text.substr(start, end - start) == stop) return text.substr(0, start);
      }
    }
  }
  return std::nullopt;
}

TEST(StopFilter, FindsAStopThatStartsInsideOnePieceAndEndsInAnother) {
  StopFilter filter({"END"});
  EXPECT_EQ(filter.push("the E"), "the ");
  EXPECT_EQ(filter.push("N"), "");
  EXPECT_FALSE(filter.stopped());
  EXPECT_EQ(filter.push("D and more"), "");
  EXPECT_TRUE(filter.stopped());
  EXPECT_EQ(filter.push("later"), "");
  EXPECT_EQ(filter.finish(), "");
}

TEST(StopFilter, ReleasesAFalseStart) {
  StopFilter filter({"END"});
  EXPECT_EQ(filter.push("EN"), "");
  EXPECT_EQ(filter.push("EN"), "EN");
  EXPECT_EQ(filter.finish(), "EN");
}

TEST(StopFilter, NeverCutsACharacter) {
  EXPECT_EQ(StopFilter({"€"}).push("₤"), "₤");
  EXPECT_EQ(StopFilter({"\xac"}).push("€"), "€");
}

TEST(StopFilter, RefusesAnEmptyStop) { EXPECT_THROW(StopFilter({"a", ""}), Error); }

TEST(StopFilter, AgreesWithASearchOfTheWholeTextHoweverItIsCut) {
  std::mt19937 random(3);
  const auto word = [&](size_t length) {
    std::string text;
    while (text.size() < length) text += "abc"[random() % 3];
    return text;
  };
  for (int trial = 0; trial < 5000; ++trial) {
    std::vector<std::string> stops(random() % 4);
    for (std::string& stop : stops) stop = word(1 + random() % 5);
    StopFilter filter(stops);
    std::string text, passed;
    for (unsigned pieces = random() % 8; pieces > 0; --pieces) {
      const std::string piece = word(random() % 6);
      text += piece;
      passed += filter.push(piece);
    }
    const auto expected = text_before_stop(text, stops);
    ASSERT_EQ(passed + filter.finish(), expected.value_or(text));
    ASSERT_EQ(filter.stopped(), expected.has_value());
  }
}

}  // namespace
}  // namespace weft::text
