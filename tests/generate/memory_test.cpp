// Recurrent states and sliding windows under the scheduler. Whatever else runs, or ran, a request must get what a
// fresh pass over its whole text gives.
#include <gtest/gtest.h>
#include <weft/ops.h>
#include <weft/weights.h>

#include "generate/scheduler.h"
#include "generate/sequence_memory.h"
#include "nn/layers.h"
#include "support/random_values.h"

namespace weft::generate {
namespace {

using Tokens = std::vector<int32_t>;

constexpr int64_t kVocabulary = 32;
constexpr int64_t kWidth = 32;
constexpr int64_t kWindow = 70;

/// One layer of each kind that remembers. The less their `effect`, the more the text repeats.
class Hybrid final : public models::LanguageModel {
 public:
  Hybrid(bool recurrent, bool attends, double effect = 1) : recurrent_(recurrent), attends_(attends), effect_(effect) {}

  [[nodiscard]] int64_t vocabulary() const override { return kVocabulary; }
  [[nodiscard]] int64_t max_context() const override { return 2000; }

  [[nodiscard]] nn::CacheShape cache_shape() const override {
    nn::CacheShape shape;
    if (attends_) shape.attention = {{1, kWidth, kWindow}};
    if (recurrent_) shape.states = {{1, kWidth}, {3, kWidth}, {2, kWidth / 2, kWidth / 2}};
    return shape;
  }

  [[nodiscard]] Array logits(const nn::Batch& batch, const nn::KvCache& cache) const override {
    const Array own = take(embedding_, batch.tokens);
    Array x = own;
    if (recurrent_) {
      const std::vector<Array> shifted = cache.recall(0, x, batch);
      const std::vector<Array> past = cache.recall(1, shifted[0] - shifted[1], batch);
      const Array heads = nn::split_heads(0.5 * (past[0] + past[1] * past[2] - past[3]), kWidth / 2);
      x = tanh(nn::merge_heads(
          cache.recur(2, {.query = heads, .key = 0.02 * heads, .value = heads, .decay = full({1}, 0.97)}, batch)));
    }
    if (attends_) {
      const Array head = nn::split_heads(x, kWidth);
      x = x + 8 * nn::merge_heads(cache.attend(0, 0.1 * head, head, head, batch, {.window = kWindow}));
    }
    // Now and then, only what it remembers counts. That breaks any repeat.
    const Array breaks = equal(remainder(expand_dims(batch.positions, 1), 29), 28);
    return linear(batch.outputs_of(where(breaks, x, own + effect_ * x)), head_);
  }

 private:
  static Weights random_matrix(uint64_t seed) {
    const std::vector<float> values = testing::Random(seed).normal(kVocabulary * kWidth);
    return {std::as_bytes(std::span(values)), weight_format("f32"), kVocabulary, kWidth};
  }

  bool recurrent_, attends_;
  double effect_;
  Weights embedding_ = random_matrix(1), head_ = random_matrix(2);
};

Tokens random_tokens(int64_t length, testing::Random& random) {
  Tokens tokens(length);
  std::ranges::generate(tokens, [&] { return random.between(0, kVocabulary - 1); });
  return tokens;
}

/// Cancels after `count` tokens, so that steps run past the end.
void submit(Scheduler& scheduler, const Tokens& prompt, size_t count, Tokens& reply, const StateValues& start = {}) {
  const auto on_token = [&reply, count](int32_t token) {
    reply.push_back(token);
    return reply.size() < count;
  };
  scheduler.submit({.prompt = prompt, .on_token = on_token, .start = start});
}

Tokens complete(Scheduler& scheduler, const Tokens& prompt, size_t count, const StateValues& start = {}) {
  Tokens reply;
  submit(scheduler, prompt, count, reply, start);
  scheduler.run();
  return reply;
}

Tokens operator+(Tokens first, const Tokens& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Each token must be the best, but for near-ties, by a pass in steps of one size.
void expect_greedy(Scheduler& judge, const Tokens& prompt, const Tokens& reply) {
  Tokens text = prompt + reply;
  text.resize(round_up(std::ssize(text), 64));
  const std::vector<float> logits = judge.logits(text, 64);
  for (size_t i = 0; i < reply.size(); ++i) {
    const auto row = std::span(logits).subspan((prompt.size() + i - 1) * kVocabulary, kVocabulary);
    ASSERT_GT(row[reply[i]], std::ranges::max(row) - 0.1F) << "at " << i;
  }
}

struct Kinds {
  bool recurrent, attends;
};

class Memory : public ::testing::TestWithParam<Kinds> {
 protected:
  std::shared_ptr<Hybrid> model_ = std::make_shared<Hybrid>(GetParam().recurrent, GetParam().attends);
  Scheduler judge_{model_};
  testing::Random random_{7};
};

TEST_P(Memory, GoesBackOnlyToWhatItHolds) {
  Scheduler scheduler(model_);
  Tokens prompt = random_tokens(250, random_);
  const auto computed_for = [&](const Tokens& next, size_t count) {
    const int64_t before = scheduler.tokens_computed();
    const Tokens reply = complete(scheduler, next, count);
    expect_greedy(judge_, next, reply);
    prompt = next + reply;
    return scheduler.tokens_computed() - before - std::ssize(reply);
  };
  EXPECT_GE(computed_for(prompt, 10), 249);
  EXPECT_LE(computed_for(prompt + random_tokens(7, random_), 5), 7 + 2) << "the next turn";
  const Tokens asked = Tokens(prompt.begin(), prompt.end() - 2) + random_tokens(15, random_);
  EXPECT_LE(computed_for(asked, 200), 15 + 2) << "after the reply's end was spelt otherwise";
  EXPECT_LE(computed_for(asked, 5), 8 + 2) << "the same prompt again";
  prompt.resize(250);
  prompt[20] = (prompt[20] + 1) % kVocabulary;
  EXPECT_GE(computed_for(prompt, 5), 229) << "an early edit";
}

TEST_P(Memory, KeepsSequencesApart) {
  Scheduler scheduler(model_, {.max_sequences = 5});
  std::vector<Tokens> prompts, replies(12);
  for (size_t i = 0; i < replies.size(); ++i) {
    prompts.push_back(i >= 6 && i % 2 == 0 ? prompts[i - 5]
                                           : random_tokens(random_.one_of<int64_t>({1, 7, 250}), random_));
    submit(scheduler, prompts[i], random_.between(1, 12), replies[i]);
  }
  scheduler.run();
  for (size_t i = 0; i < replies.size(); ++i) expect_greedy(judge_, prompts[i], replies[i]);
}

TEST_P(Memory, SharesSnapshotsBetweenSequences) {
  Scheduler scheduler(model_, {.max_sequences = 5, .interleave = true, .shared_tokens = 1024});
  const Tokens common = random_tokens(192, random_);
  std::vector<Tokens> prompts, replies(14);
  for (size_t i = 0; i < replies.size(); ++i) {
    prompts.push_back(i % 3 == 2 ? prompts[i - 1]
                                 : common + random_tokens(random_.one_of<int64_t>({1, 8, 100}), random_));
    submit(scheduler, prompts[i], random_.between(1, 12), replies[i]);
  }
  scheduler.run();
  EXPECT_LT(scheduler.tokens_computed(), 2 * 192 + 14 * (100 + 14)) << "the common part is computed at most twice";
  for (size_t i = 0; i < replies.size(); ++i) expect_greedy(judge_, prompts[i], replies[i]);
}

TEST_P(Memory, SurvivesEditsAndAFullCache) {
  Scheduler scheduler(
      model_, {.context = 400, .max_sequences = 3, .interleave = true, .shared_tokens = 64, .cache_tokens = 448});
  std::vector<Tokens> texts{random_tokens(120, random_)};
  for (int round = 0; round < 5; ++round) {
    std::vector<Tokens> prompts, replies(4);
    for (Tokens& reply : replies) {
      Tokens prompt = texts[random_.between(0, std::ssize(texts) - 1)];
      prompt.resize(std::min<int64_t>(std::ssize(prompt), random_.one_of<int64_t>({64, 100, 128, 250})));
      prompts.push_back(prompt + random_tokens(random_.one_of<int64_t>({0, 7, 60}), random_));
      submit(scheduler, prompts.back(), random_.one_of<int64_t>({3, 70}), reply);
    }
    scheduler.run();
    EXPECT_LE(scheduler.load().cache_tokens, 448);
    for (size_t i = 0; i < replies.size(); ++i) {
      expect_greedy(judge_, prompts[i], replies[i]);
      texts.push_back(prompts[i] + replies[i]);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Memory, ::testing::Values(Kinds{true, false}, Kinds{false, true}, Kinds{true, true}));

TEST(Windows, CompilingAheadLeavesTheCacheAsItWas) {
  const auto model = std::make_shared<Hybrid>(false, true);
  Scheduler scheduler(model, {.context = 64, .max_sequences = 2, .interleave = true, .shared_tokens = 128}),
      judge(model);
  testing::Random random(1);
  const Tokens prompt = random_tokens(30, random);
  const Tokens reply = complete(scheduler, prompt, 8);
  while (scheduler.compile_ahead()) {
  }
  EXPECT_EQ(complete(scheduler, prompt, 8), reply);
  EXPECT_LT(scheduler.tokens_computed(), 2 * 30);
  expect_greedy(judge, prompt, reply);
}

TEST(States, SpeculationKeepsNoWrongGuess) {
  const auto model = std::make_shared<Hybrid>(true, true, 0.02);
  Scheduler scheduler(model, {.speculate = true}), judge(model);
  Tokens reply;
  submit(scheduler, {3}, 400, reply);
  int steps = 1;
  while (scheduler.step()) ++steps;
  EXPECT_LT(steps, 360);
  EXPECT_GT(scheduler.tokens_computed(), 410) << "no guess was wrong";
  expect_greedy(judge, {3}, reply);
}

TEST(States, StandForTheirText) {
  const auto model = std::make_shared<Hybrid>(true, false);
  Scheduler scheduler(model), judge(model);
  testing::Random random(1);
  const Tokens past = random_tokens(7, random), prompt = random_tokens(7, random);
  const StateValues state = scheduler.state_after(past);
  expect_greedy(judge, past + prompt, complete(scheduler, prompt, 8, state));
  expect_greedy(judge, prompt, complete(scheduler, prompt, 8));
  expect_greedy(judge, past + prompt, complete(scheduler, prompt, 8, state));
}

TEST(Windows, HoldOnlyTheirPages) {
  nn::CacheShape shape;
  shape.attention = {{1, 8, kWindow}, {2, 16}};
  nn::KvCache cache(shape);
  PagePools pools{cache};
  SequenceMemory memory(pools, 0, 3);
  const Tokens chunk(100);
  memory.resume(0, 3000, nullptr);
  for (int64_t position = 0; position < 10'000; position += 100) std::ignore = memory.run(position, chunk);
  EXPECT_GE(cache.pages() * nn::kPageTokens, 10'000);
  EXPECT_LE(cache.pages(/*windowed=*/true), 12);
}

}  // namespace
}  // namespace weft::generate
