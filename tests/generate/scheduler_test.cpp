// The scheduler on a small random Llama. Whatever else runs, or ran, a request must get what it would get alone.
#include "generate/scheduler.h"

#include <gmock/gmock.h>
#include <weft/error.h>

#include <cmath>

#include "formats/checkpoint.h"
#include "support/random_values.h"

namespace weft::generate {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Tokens = std::vector<int32_t>;

constexpr int64_t kVocabulary = 101;
constexpr int64_t kLayers = 3;

using ModelPtr = std::shared_ptr<models::LanguageModel>;

/// The less its attention counts, the more a model's next token follows from the last alone, and its text repeats.
ModelPtr make_model(float attention) {
  formats::Checkpoint checkpoint;
  checkpoint.config = {{"model_type", "llama"},     {"num_hidden_layers", kLayers},  {"hidden_size", 64},
                       {"intermediate_size", 96},   {"num_attention_heads", 2},      {"num_key_value_heads", 1},
                       {"vocab_size", kVocabulary}, {"max_position_embeddings", 700}};
  testing::Random random(1);
  const auto add = [&](const std::string& name, const Shape& shape) {
    const auto values = std::make_shared<std::vector<float>>(
        shape.size() == 1 ? random.normal(shape[0]) : random.normal(shape[0] * shape[1], 0.2F));
    if (name.ends_with("o_proj")) std::ranges::for_each(*values, [&](float& value) { value *= attention; });
    checkpoint.tensors[name + ".weight"] = {shape, &weight_format("f32"), std::as_bytes(std::span(*values))};
    checkpoint.mappings.push_back(values);
  };
  add("embed_tokens", {kVocabulary, 64});
  add("lm_head", {kVocabulary, 64});
  add("norm", {64});
  const std::map<std::string, Shape> block{
      {"input_layernorm", {64}},      {"post_attention_layernorm", {64}}, {"self_attn.q_proj", {64, 64}},
      {"self_attn.k_proj", {32, 64}}, {"self_attn.v_proj", {32, 64}},     {"self_attn.o_proj", {64, 64}},
      {"mlp.gate_proj", {96, 64}},    {"mlp.up_proj", {96, 64}},          {"mlp.down_proj", {64, 96}}};
  for (int64_t layer = 0; layer < kLayers; ++layer) {
    for (const auto& [name, shape] : block) add("layers." + std::to_string(layer) + "." + name, shape);
  }
  return models::load_language_model(checkpoint);
}

ModelPtr model() {
  static const ModelPtr shared = make_model(1);
  return shared;
}

Tokens random_prompt(int64_t length) {
  testing::Random random(length);
  Tokens prompt(length);
  std::ranges::generate(prompt, [&] { return random.between(0, kVocabulary - 1); });
  return prompt;
}

struct Reply {
  Tokens tokens;
  std::optional<FinishReason> reason;
};

void submit(Scheduler& scheduler, Request request, Reply& reply, size_t cancel_after = SIZE_MAX) {
  request.on_token = [&reply, cancel_after](int32_t token) {
    reply.tokens.push_back(token);
    return reply.tokens.size() < cancel_after;
  };
  request.on_finish = [&](FinishReason reason) { reply.reason = reason; };
  scheduler.submit(std::move(request));
}

Reply complete(Scheduler& scheduler, const Request& request, size_t cancel_after = SIZE_MAX) {
  Reply reply;
  submit(scheduler, request, reply, cancel_after);
  scheduler.run();
  return reply;
}

/// Each token must be the best, but for near-ties, by the logits of a fresh pass over the whole text.
void expect_greedy(Tokens text, const Tokens& reply, float penalty = 1, const ModelPtr& judge = model()) {
  const size_t prompt = text.size();
  text.insert(text.end(), reply.begin(), reply.end());
  std::vector<float> logits = Scheduler(judge).logits(text);
  for (size_t at = prompt; at < text.size(); ++at) {
    const auto row = std::span(logits).subspan((at - 1) * kVocabulary, kVocabulary);
    for (int32_t token = 0; token < kVocabulary; ++token) {
      if (std::ranges::count(std::span(text).first(at), token) > 0)
        row[token] *= row[token] < 0 ? penalty : 1 / penalty;
    }
    ASSERT_GT(row[text[at]], std::ranges::max(row) - 0.05F) << "at " << at;
  }
}

TEST(Scheduler, DecodesThroughTheRingWhileTheCacheGrows) {
  Scheduler scheduler(model());
  const Reply reply = complete(scheduler, {random_prompt(60), 400});
  EXPECT_EQ(reply.tokens.size(), 400);
  EXPECT_EQ(reply.reason, FinishReason::kLength);
  expect_greedy(random_prompt(60), reply.tokens);
}

TEST(Scheduler, TakesFiveDispatchesALayer) {
  if (!std::ranges::count(current_device().features, "limits")) GTEST_SKIP() << "siblings need more than 8 bindings";
  Scheduler scheduler(model());
  complete(scheduler, {random_prompt(1), 3});
  EXPECT_LE(scheduler.dispatches_per_step(), 5 * kLayers + 4);
}

TEST(Scheduler, KeepsSequencesApart) {
  Scheduler scheduler(model(), {.max_sequences = 3});
  const std::vector<int64_t> lengths{1, 64, 60, 2, 50};
  std::vector<Reply> replies(lengths.size());
  for (size_t i = 0; i < lengths.size(); ++i) {
    submit(scheduler, {random_prompt(lengths[i]), 30, {.repeat_penalty = i == 2 ? 3.0F : 1.0F}}, replies[i],
           i == 1 ? 5 : SIZE_MAX);
  }
  scheduler.run();
  for (size_t i = 0; i < lengths.size(); ++i) {
    EXPECT_EQ(replies[i].tokens.size(), i == 1 ? 5 : 30);
    EXPECT_EQ(replies[i].reason, i == 1 ? FinishReason::kCancelled : FinishReason::kLength);
    expect_greedy(random_prompt(lengths[i]), replies[i].tokens, i == 2 ? 3 : 1);
  }
}

TEST(Scheduler, ReusesAPrefixButNotWhatRanPastItsStop) {
  Scheduler scheduler(model());
  Tokens prompt = random_prompt(60);
  const Reply first = complete(scheduler, {prompt}, 6);
  prompt.insert(prompt.end(), first.tokens.begin(), first.tokens.end());
  prompt.push_back(7);
  expect_greedy(prompt, complete(scheduler, {prompt, 10}).tokens);
  prompt[10] = (prompt[10] + 1) % kVocabulary;
  expect_greedy(prompt, complete(scheduler, {prompt, 10}).tokens);
}

TEST(Scheduler, StopsAtAStopTokenOrAFullContext) {
  Scheduler scheduler(model(), {.context = 70});
  const Reply full = complete(scheduler, {random_prompt(60)});
  EXPECT_EQ(full.tokens.size(), 10);
  EXPECT_EQ(full.reason, FinishReason::kLength);
  const Reply stopped = complete(scheduler, {.prompt = random_prompt(60), .stop_tokens = {full.tokens[4]}});
  EXPECT_EQ(stopped.tokens, Tokens(full.tokens.begin(), std::ranges::find(full.tokens, full.tokens[4])));
  EXPECT_EQ(stopped.reason, FinishReason::kStop);
}

TEST(Scheduler, RepeatsAReplyForItsSeed) {
  Scheduler scheduler(model());
  const auto reply = [&](uint64_t seed) {
    return complete(scheduler, {{3}, 20, {.temperature = 2, .seed = seed}}).tokens;
  };
  EXPECT_EQ(reply(1), reply(1));
  EXPECT_NE(reply(1), reply(2));
}

constexpr SchedulerOptions kServing{.context = 400, .max_sequences = 4, .interleave = true, .shared_tokens = 512};

TEST(Scheduler, RepliesGoOnWhilePromptsAreRead) {
  std::vector<int64_t> lengths{5, 9, 380, 30, 1, 17};
  size_t last_long = 2;
  SchedulerOptions options = kServing;
  if (current_device().kind != "software") {  // A GPU's turn at prompts is longer.
    last_long = 8;
    lengths.resize(last_long + 1, 380);
    options.max_sequences = 16;
  }
  Scheduler scheduler(model(), options);
  std::vector<Reply> replies(lengths.size());
  for (size_t i = 0; i < lengths.size(); ++i) {
    submit(scheduler, {random_prompt(lengths[i]), 12, {.repeat_penalty = i == 3 ? 3.0F : 1.0F}}, replies[i]);
  }
  while (replies[last_long].tokens.empty()) scheduler.step();
  EXPECT_GT(replies[0].tokens.size(), 1);
  scheduler.run();
  for (size_t i = 0; i < lengths.size(); ++i) {
    EXPECT_EQ(replies[i].tokens.size(), 12);
    expect_greedy(random_prompt(lengths[i]), replies[i].tokens, i == 3 ? 3 : 1);
  }
}

TEST(Scheduler, SharesAPrefixWithSequencesThatStillRun) {
  Scheduler scheduler(model(), kServing);
  std::vector<Tokens> prompts(4, random_prompt(140));
  prompts[2][130] = (prompts[2][130] + 1) % kVocabulary;
  prompts[3][70] = (prompts[3][70] + 1) % kVocabulary;
  std::vector<Reply> replies(4);
  std::vector<int64_t> cached;
  for (size_t i = 0; i < 4; ++i) {
    submit(scheduler, {.prompt = prompts[i], .max_tokens = 8, .on_start = [&](int64_t n) { cached.push_back(n); }},
           replies[i]);
  }
  scheduler.run();
  EXPECT_THAT(cached, ::testing::ElementsAre(0, 128, 128, 64));
  for (size_t i = 0; i < 4; ++i) expect_greedy(prompts[i], replies[i].tokens);
}

TEST(Scheduler, SendsRequestsBackToWaitWhenTheCacheIsFull) {
  Scheduler scheduler(
      model(), {.context = 200, .max_sequences = 4, .interleave = true, .shared_tokens = 64, .cache_tokens = 320});
  std::vector<Reply> replies(3);
  for (int64_t i = 0; i < 3; ++i)
    submit(scheduler, {random_prompt(50 + i), 90, {.repeat_penalty = i == 0 ? 1.0F : 3.0F}}, replies[i]);
  while (scheduler.step()) ASSERT_LE(scheduler.load().cache_tokens, 320);
  EXPECT_GT(scheduler.load().preemptions, 0);
  for (int64_t i = 0; i < 3; ++i) {
    EXPECT_EQ(replies[i].tokens.size(), 90);
    expect_greedy(random_prompt(50 + i), replies[i].tokens, i == 0 ? 1 : 3);
  }
}

TEST(Scheduler, SteersAndScoresEachSequenceByItself) {
  const Tokens prompt = random_prompt(9);
  // Each token's parity must differ from that of the one before, so a mask that comes late shows.
  const auto allows = [](const Tokens& reply, int32_t token) {
    return reply.empty() || (reply.back() + token) % 2 == 1;
  };
  std::vector<Reply> replies(4);
  std::vector<Request> requests(4, {prompt, 20});
  requests[1].sampling = {.presence_penalty = 1.5F, .frequency_penalty = -0.5F};
  requests[1].logit_bias = {{7, 3}, {kVocabulary - 1, 2}};
  requests[2].mask = [&](std::span<uint32_t> mask) {
    for (int32_t token = 0; token < kVocabulary; ++token)
      mask[token / 32] |= uint32_t{allows(replies[2].tokens, token)} << token % 32;
    return true;
  };
  requests[3].mask = [&](std::span<uint32_t> mask) {
    std::ranges::fill(mask, UINT32_MAX);
    return replies[3].tokens.size() < 2;
  };
  std::vector<std::vector<Scores>> scores(4);
  Scheduler scheduler(model(), kServing), judge(model());
  for (size_t i = 0; i < 4; ++i) {
    requests[i].top_scores = 3;
    requests[i].on_scores = [&, i](const Scores& next) { scores[i].push_back(next); };
    submit(scheduler, requests[i], replies[i]);
  }
  scheduler.run();
  EXPECT_EQ(replies[3].reason, FinishReason::kCancelled);
  for (size_t i = 0; i < 4; ++i) {
    ASSERT_EQ(replies[i].tokens.size(), i == 3 ? 2 : 20);
    Tokens text = prompt, reply;
    text.insert(text.end(), replies[i].tokens.begin(), replies[i].tokens.end());
    text.resize(32);
    std::vector<float> logits = judge.logits(text);
    for (const int32_t token : replies[i].tokens) {
      const auto row = std::span(logits).subspan((prompt.size() + reply.size() - 1) * kVocabulary, kVocabulary);
      const Scores& scored = scores[i][reply.size()];
      double total = 0;
      for (const float logit : row) total += std::exp(logit);
      std::vector<float> sorted(row.begin(), row.end());
      std::ranges::sort(sorted, std::greater());
      EXPECT_NEAR(scored.chosen, row[token] - std::log(total), 0.05);
      ASSERT_EQ(scored.top.size(), 3);
      for (size_t rank = 0; rank < 3; ++rank) {
        EXPECT_NEAR(scored.top[rank].second, sorted[rank] - std::log(total), 0.05);
        EXPECT_NEAR(row[scored.top[rank].first], sorted[rank], 0.05);
      }
      for (const auto& [id, bias] : requests[i].logit_bias) row[id] += bias;
      for (int32_t id = 0; id < kVocabulary; ++id) {
        const float count = std::ranges::count(reply, id);
        row[id] -= std::min(count, 1.0F) * requests[i].sampling.presence_penalty +
                   count * requests[i].sampling.frequency_penalty;
        if (i == 2 && !allows(reply, id)) row[id] = -1e9F;
      }
      ASSERT_GT(row[token], std::ranges::max(row) - 0.05F) << "request " << i << " at " << reply.size();
      reply.push_back(token);
    }
  }
}

TEST(Scheduler, ScoringLeavesTheDrawsAsTheyWere) {
  Scheduler scheduler(model());
  Request request{{3}, 20, {.temperature = 2, .top_k = 30, .seed = 9}};
  const Tokens plain = complete(scheduler, request).tokens;
  request.on_scores = [](const Scores&) {};
  EXPECT_EQ(complete(scheduler, request).tokens, plain);
}

TEST(Scheduler, DropsACancelledRequestThatStillWaits) {
  Scheduler scheduler(model());
  Reply first, second;
  submit(scheduler, {{3}, 20}, first);
  submit(scheduler, {.prompt = {4}, .cancelled = [] { return true; }}, second);
  scheduler.step();
  EXPECT_EQ(second.reason, FinishReason::kCancelled);
}

/// The reply, which must take clearly fewer steps than it has tokens.
Tokens speculated(const ModelPtr& repeating, const Request& request) {
  Scheduler scheduler(repeating, {.speculate = true});
  Reply reply;
  submit(scheduler, request, reply);
  int steps = 1;
  while (scheduler.step()) ++steps;
  EXPECT_LT(steps, request.max_tokens * 9 / 10);
  return reply.tokens;
}

TEST(Scheduler, SpeculationDrawsThePlainTokens) {
  const ModelPtr repeating = make_model(0);
  Scheduler plain(repeating);
  for (const Sampling& sampling : {Sampling{}, Sampling{.temperature = 0.1F, .seed = 5}}) {
    EXPECT_EQ(speculated(repeating, {{3}, 300, sampling}), complete(plain, {{3}, 300, sampling}).tokens);
  }
}

TEST(Scheduler, SpeculationKeepsNoWrongGuessInTheCache) {
  const ModelPtr repeating = make_model(0.1F);
  expect_greedy({3}, speculated(repeating, {{3}, 400}), 1, repeating);
}

TEST(Scheduler, RefusesBadRequests) {
  Scheduler scheduler(model(), {.context = 50});
  EXPECT_THAT([&] { scheduler.submit({}); }, ThrowsMessage<Error>(HasSubstr("empty")));
  EXPECT_THAT([&] { scheduler.submit({random_prompt(50)}); }, ThrowsMessage<Error>(HasSubstr("50 tokens")));
  EXPECT_THAT([&] { scheduler.submit({{101}}); }, ThrowsMessage<Error>(HasSubstr("token id 101")));
  EXPECT_THAT([&] { scheduler.submit({{1}, 1, {.top_p = 2}}); }, ThrowsMessage<Error>(HasSubstr("top-p")));
}

}  // namespace
}  // namespace weft::generate
