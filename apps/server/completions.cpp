// POST /v1/completions
#include <fmt/format.h>

#include "server/chunks.h"
#include "server/endpoints.h"
#include "text/utf8.h"

namespace weft::server {
namespace {

using Ids = std::vector<int32_t>;

/// Offsets count characters.
int64_t characters_in(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

struct Prompt {
  std::string text;
  Ids ids;
};

class CompletionEncoder final : public ChunkEncoder {
 public:
  CompletionEncoder(Fields& fields, const Task& task, const std::string& model, std::span<const Prompt> prompts,
                    bool echo)
      : ChunkEncoder(fields, task.stream, "cmpl-", "text_completion", model), scored_(task.scored) {
    for (const Prompt& prompt : prompts)
      choices_.insert(choices_.end(), task.choices,
                      {.text = echo ? prompt.text : "", .offset = characters_in(prompt.text)});
  }

  void start(std::string& events) override {
    for (size_t index = 0; streams_ && index < choices_.size(); ++index) {
      if (!choices_[index].text.empty()) send(take(index), events);
    }
  }

  void add(Delta delta, std::string& events) override {
    Choice& choice = choices_[delta.choice];
    if (delta.kind == Delta::Kind::kFinish) {
      choice.finish_reason = delta.text;
    } else {
      choice.text += delta.text;
    }
    std::ranges::move(delta.scores, std::back_inserter(choice.scores));
    if (streams_) send(take(delta.choice), events);
  }

 private:
  struct Choice {
    std::string text;  // What has not been sent, as are the scores.
    std::vector<ScoredToken> scores;
    int64_t offset;
    Json finish_reason;
  };

  /// A token that is part of a character is spelt as OpenAI does, such as "bytes:\xe2\x82".
  static std::string spelling(const std::string& bytes) {
    if (text::repair_utf8(bytes) == bytes) return bytes;
    std::string escaped = "bytes:";
    for (const unsigned char byte : bytes) escaped += fmt::format("\\x{:02x}", byte);
    return escaped;
  }

  Json take(size_t index) {
    Choice& choice = choices_[index];
    Json scores;
    for (const char* key : {"tokens", "token_logprobs", "top_logprobs", "text_offset"}) {
      if (scored_) scores[key] = Json::array();
    }
    for (const ScoredToken& token : std::exchange(choice.scores, {})) {
      Json top = Json::object();
      for (const ScoredToken& other : token.top) top.emplace(spelling(other.bytes), other.log_probability);
      top.emplace(spelling(token.bytes), token.log_probability);
      scores["tokens"].push_back(spelling(token.bytes));
      scores["token_logprobs"].push_back(token.log_probability);
      scores["top_logprobs"].push_back(std::move(top));
      scores["text_offset"].push_back(std::exchange(choice.offset, choice.offset + characters_in(token.bytes)));
    }
    return {{"index", index},
            {"text", std::exchange(choice.text, {})},
            {"logprobs", scores},
            {"finish_reason", choice.finish_reason}};
  }

  Json choices() override {
    Json all;
    while (all.size() < choices_.size()) all.push_back(take(all.size()));
    return all;
  }

  bool scored_;
  std::vector<Choice> choices_;
};

/// A text, a list of ids, or a list of either.
std::vector<Prompt> read_prompts(Fields& fields, const text::Codec& codec, int64_t most) {
  const auto read_one = [&](const Json& prompt) -> Prompt {
    if (prompt.is_string()) return {prompt, codec.encode_prompt(prompt.get_ref<const std::string&>())};
    const auto is_id = [](const Json& id) { return id.is_number_unsigned() && id <= INT32_MAX; };
    if (!prompt.is_array() || !std::ranges::all_of(prompt, is_id))
      fields.refuse("prompt", "must be a string, a list of token ids, or a list of either");
    const auto ids = prompt.get<Ids>();
    return {text::decode(codec.tokenizer, ids), ids};
  };
  const Json& given = fields.any("prompt");
  if (!given.is_array() || given.empty() || given[0].is_number()) return {read_one(given)};
  if (std::ssize(given) > most)
    fields.refuse("prompt", fmt::format("and n may ask for {} replies in all", kMostChoices));
  std::vector<Prompt> prompts;
  for (const Json& prompt : given) prompts.push_back(read_one(prompt));
  return prompts;
}

}  // namespace

HttpResponse completions(const CallPtr& call, Writer& writer, const std::string& name) {
  constexpr int64_t kDefaultMaxTokens = 16;
  Fields fields(call->body);
  Task task = read_task(fields, writer.default_sampling());
  task.request.max_tokens = kDefaultMaxTokens;
  read_choices(fields, task);
  const std::optional<int64_t> top = fields.integer("logprobs", 0, generate::Scores::kMostTop);
  task.scored = top.has_value();
  task.request.top_scores = top.value_or(0);
  Fields format = fields.object("response_format"), schema = format.object("json_schema");
  read_format(format, &schema, task);
  const bool echo = fields.flag("echo").value_or(false);
  if (echo && task.scored) fields.refuse("echo", "is not supported together with logprobs", "unsupported_value");
  fields.only("best_of", task.choices);
  fields.only("suffix", "");
  const std::vector<Prompt> prompts = read_prompts(fields, writer.codec(), kMostChoices / task.choices);
  const auto encoder = std::make_shared<CompletionEncoder>(fields, task, name, prompts, echo);
  fields.finish();
  std::vector<Ids> ids(prompts.size());
  std::ranges::transform(prompts, ids.begin(), &Prompt::ids);
  return writer.complete(call, ids, task, encoder);
}

}  // namespace weft::server
