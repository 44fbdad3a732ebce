#include "server/chunks.h"

namespace weft::server {

Json score_json(const ScoredToken& token, bool with_top) {
  Json json{{"token", token.bytes},
            {"logprob", token.log_probability},
            {"bytes", std::vector<uint8_t>(token.bytes.begin(), token.bytes.end())}};
  if (!with_top) return json;
  Json& top = json["top_logprobs"] = Json::array();
  for (const ScoredToken& other : token.top) top.push_back(score_json(other, /*with_top=*/false));
  return json;
}

ChunkEncoder::ChunkEncoder(Fields& fields, bool streams, std::string_view id_prefix, std::string_view object,
                           const std::string& model)
    : streams_(streams),
      sends_usage_(fields.object("stream_options").flag("include_usage").value_or(false)),
      head_{{"id", new_id(id_prefix)}, {"object", object}, {"created", unix_time()}, {"model", model}},
      head_text_("data: " + dump(head_)) {
  head_text_.pop_back();
  head_text_ += sends_usage_ ? R"(,"usage":null,"choices":[)" : R"(,"choices":[)";
}

void ChunkEncoder::send(const Json& choice, std::string& events) const {
  events.append(head_text_).append(dump(choice)).append("]}\n\n");
}

Json ChunkEncoder::finish(const Usage& usage, std::string& events) {
  Json whole = head_;
  whole["choices"] = streams_ ? Json::array() : choices();
  whole["usage"] = {{"prompt_tokens", usage.prompt},
                    {"completion_tokens", usage.completion},
                    {"total_tokens", usage.prompt + usage.completion},
                    {"prompt_tokens_details", {{"cached_tokens", usage.cached}}},
                    {"completion_tokens_details", {{"reasoning_tokens", usage.reasoning}}}};
  if (streams_ && sends_usage_) events += "data: " + dump(whole) + "\n\n";
  events += "data: [DONE]\n\n";
  return whole;
}

void ChunkEncoder::fail(const ApiError& error, std::string& events) {
  events += "data: " + dump(error_body(error)) + "\n\ndata: [DONE]\n\n";
}

}  // namespace weft::server
