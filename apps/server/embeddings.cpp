// POST /v1/embeddings
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include "api/model_parts.h"
#include "server/endpoints.h"

namespace weft::server {
namespace {

constexpr size_t kMostInputs = 2048, kBetweenChecks = 256;

/// The floats' bytes, as a JSON string.
std::string base64(std::span<const float> vector) {
  std::string text((vector.size_bytes() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), reinterpret_cast<const unsigned char*>(vector.data()),
                  static_cast<int>(vector.size_bytes()));
  return '"' + text + '"';
}

}  // namespace

HttpResponse embeddings(Call& call, Model& model, const std::string& name, const std::function<void()>& check) {
  Fields fields(call.body);
  if (const Json& input = fields.any("input");
      input.is_array() && !input.empty() && (input[0].is_number() || input[0].is_array()))
    fields.refuse("input", "must be text: the token ids that clients send are those of OpenAI's models",
                  "unsupported_value");
  const std::vector<std::string> texts = fields.texts("input");
  if (texts.empty() || texts.size() > kMostInputs)
    fields.refuse("input", fmt::format("must have 1 to {} texts", kMostInputs));
  const bool packed = fields.word("encoding_format", {"float", "base64"}) == "base64";
  fields.ignore({"model", "user", "dimensions"});
  fields.finish();

  const text::Tokenizer tokenizer = api::ModelParts(model).codec.get().tokenizer;
  int64_t tokens = 0;
  for (size_t i = 0; i < texts.size(); ++i) {
    const int64_t count = std::ssize(tokenizer.encode(texts[i], {.post_process = true}));
    if (count > model.context()) {
      throw ApiError(
          400, fmt::format("input {} has {} tokens, which is too long for a context of {}", i, count, model.context()),
          "input", "context_length_exceeded");
    }
    tokens += count;
  }
  std::vector<std::string> items;
  while (items.size() < texts.size()) {
    check();
    const auto some = std::span(texts).subspan(items.size(), std::min(kBetweenChecks, texts.size() - items.size()));
    for (const std::vector<float>& vector : model.embed(some)) {
      fields.only("dimensions", vector.size());
      if (!std::ranges::all_of(vector, [](float value) { return std::isfinite(value); }))
        throw ApiError(500, "the embedding is not finite; the model's weights may be damaged");
      items.push_back(fmt::format(R"({{"object":"embedding","index":{},"embedding":{}}})", items.size(),
                                  packed ? base64(vector) : fmt::format("[{}]", fmt::join(vector, ","))));
    }
  }
  call.usage.prompt = tokens;
  return {.body = fmt::format(
              R"({{"object":"list","model":{0},"data":[{1}],"usage":{{"prompt_tokens":{2},"total_tokens":{2}}}}})",
              dump(name), fmt::join(items, ","), tokens)};
}

}  // namespace weft::server
