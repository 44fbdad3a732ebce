// The scheduler on a small random Llama. Whatever else runs, or ran, a request must get what it would get alone.
#include "generate/scheduler.h"

#include <gmock/gmock.h>
#include <weft/error.h>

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
