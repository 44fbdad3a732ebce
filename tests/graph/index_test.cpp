#include "graph/index.h"

#include <gtest/gtest.h>

#include "graph/views.h"
#include "support/random_values.h"

namespace weft::graph {
namespace {

/// Evaluates an index's text in wrapping 32-bit arithmetic, as a shader does. Variables are a and b.
class Evaluator {
 public:
  Evaluator(std::string_view text, uint32_t a, uint32_t b) : text_(text), a_(a), b_(b) {}

  uint32_t sum() {
    uint32_t value = product();
    while (text_.starts_with(" + ") || text_.starts_with(" - "))
      value = take(3)[1] == '+' ? value + product() : value - product();
    return value;
  }

 private:
  std::string_view take(size_t count) {
    const std::string_view taken = text_.substr(0, count);
    text_.remove_prefix(count);
    return taken;
  }

  uint32_t product() {
    uint32_t value = atom();
    while (text_.size() > 1 && text_[0] == ' ' && std::string_view("*/%").find(text_[1]) != std::string_view::npos) {
      const char op = take(3)[1];
      const uint32_t right = atom();
      value = op == '*' ? value * right : op == '/' ? value / right : value % right;
    }
    return value;
  }

  /// Skips `before` characters, and reads a sum and the `after` characters that end it.
  uint32_t enclosed(size_t before, size_t after) {
    take(before);
    const uint32_t value = sum();
    take(after);
    return value;
  }

  uint32_t atom() {
    if (text_.starts_with('(')) return enclosed(1, 1);
    if (text_.starts_with("clamp(")) {
      const uint32_t value = enclosed(6, 2);
      const uint32_t low = enclosed(0, 2);
      return std::clamp(value, low, enclosed(0, 1));
    }
    if (std::isdigit(text_[0]) == 0) return take(1) == "a" ? a_ : b_;
    return std::stoul(std::string(take(text_.find('u') + 1)));
  }

  std::string_view text_;
  uint32_t a_, b_;
};

TEST(Index, SimplifyingChangesNoValue) {
  testing::Random random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    const int64_t a = random.between(0, 6);
    const int64_t b = random.between(0, 11);
    const int64_t pitch = random.one_of<int64_t>({12, 48, 50, 64});
    const int64_t step = random.one_of<int64_t>({1, 4});
    Index index = Index::variable("a", 7) * pitch + Index::variable("b", 12) * step;
    int64_t value = a * pitch + b * step;
    for (int i = 0; i < 5; ++i) {
      const int64_t n = random.one_of<int64_t>({1, 2, 3, 4, 8, 12, 16, 48});
      const int64_t top = index.highest();
      switch (random.between(0, 5)) {
        case 0:
          std::tie(index, value) = std::pair(index / n, value / n);
          break;
        case 1:
          std::tie(index, value) = std::pair(index % n, value % n);
          break;
        case 2:
          std::tie(index, value) = std::pair(index * n + 1, value * n + 1);
          break;
        case 3:
          std::tie(index, value) = std::pair(Index(top) - index, top - value);
          break;
        case 4:
          std::tie(index, value) = std::pair(index / n + index % n * 64, value / n + value % n * 64);
          break;
        default:
          if (value >= n && value < 5 * n) index = index.clamped(n, 5 * n);
      }
      ASSERT_EQ(Evaluator(index.text(), a, b).sum(), value) << index.text();
      ASSERT_LE(index.lowest(), value);
      ASSERT_GE(index.highest(), value);
    }
  }
}

TEST(Index, ProvesThatSwappedPairsStayInTheirQuad) {
  const NodePtr swapped = slice(make_node(Iota{}, DType::kInt32, {96, 2}), 1, 1, 2, -1);
  const Index quad = Index::variable("a", 3) * 64 + Index::variable("b", 16) * 4;
  for (const int lane : {0, 1, 2, 3}) EXPECT_EQ((input_index(*swapped, quad + lane) - quad).constant(), lane ^ 1);
}

}  // namespace
}  // namespace weft::graph
