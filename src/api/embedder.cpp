#include "api/embedder.h"

#include <weft/device.h>
#include <weft/ops.h>

#include <algorithm>
#include <deque>

#include "api/pooling.h"
#include "base/fail.h"
#include "base/numbers.h"
#include "base/parallel.h"
#include "gpu/reads.h"

namespace weft::api {
namespace {

/// The last two are for each text, and the others for each row.
enum Field : uint8_t { kToken, kFirstRow, kLastRow, kStart, kEnd, kFields };

/// The host packs the next steps while this many run.
constexpr size_t kStepsInFlight = 3;

/// Long steps use a large GPU best. A small one must return before its driver's watchdog fires.
int64_t most_rows() {
  return current_device().kind != "discrete"                         ? 512
         : gpu::capabilities().max_binding_bytes >= int64_t{1} << 30 ? 8192
                                                                     : 4096;
}

Array vectors_of(const models::Encoder& encoder, const formats::SentenceSettings& settings, const Array& fields) {
  const auto field = [&](Field which) { return reshape(slice(fields, 0, which, which + 1), {-1}); };
  const models::PackedTexts texts{field(kToken), field(kFirstRow), field(kLastRow)};
  return pool(encoder.states(texts), texts, field(kStart), field(kEnd), settings.poolings);
}

}  // namespace

Embedder::Step::Step(const models::Encoder& encoder, const formats::SentenceSettings& settings, int64_t rows)
    : fields({kFields, rows}, DType::kInt32), program(std::array{vectors_of(encoder, settings, fields.array())}) {}

Embedder::Embedder(std::shared_ptr<models::Encoder> encoder, formats::SentenceSettings settings,
                   text::Tokenizer tokenizer, int64_t context)
    : encoder_(std::move(encoder)),
      settings_(std::move(settings)),
      tokenizer_(std::move(tokenizer)),
      max_tokens_(context != 0 ? context : std::min(settings_.max_tokens, encoder_->max_tokens())) {
  if (max_tokens_ < 2 || max_tokens_ > encoder_->max_tokens())
    fail("a context of {} tokens is outside the model's limits of 2 and {}", max_tokens_, encoder_->max_tokens());
  if (settings_.lower_case && tokenizer_.encode("The") != tokenizer_.encode("the"))
    fail("do_lower_case is supported only where the tokenizer itself ignores case");
}

Steps<std::vector<std::vector<float>>> Embedder::embedding(std::span<const std::string> texts,
                                                           std::function<void(size_t)> on_cut) {
  std::vector<Ids> ids(texts.size());
  parallel_for(std::ssize(texts), [&](int64_t i) { ids[i] = tokenizer_.encode(texts[i], {.post_process = true}); });
  for (size_t i = 0; i < ids.size(); ++i) {
    if (ids[i].empty()) fail("text {} has no tokens", i + 1);
    if (std::ranges::max(ids[i]) >= vocabulary()) fail("text {} has a token that the model lacks", i + 1);
    if (std::ssize(ids[i]) <= max_tokens_) continue;
    ids[i].erase(ids[i].begin() + max_tokens_ - 1, ids[i].end() - 1);  // The closing marker stays.
    if (on_cut) on_cut(i);
  }

  std::vector<std::vector<float>> vectors;
  std::deque<Pending> pending;
  const int64_t room = most_rows();
  for (size_t first = 0, end = 0; first < ids.size(); first = end) {
    int64_t rows = std::ssize(ids[end++]);
    while (end < ids.size() && rows + std::ssize(ids[end]) <= room) rows += std::ssize(ids[end++]);
    pending.push_back(start(std::span(ids).subspan(first, end - first)));
    for (; pending.size() > (end < ids.size() ? kStepsInFlight : 0); pending.pop_front()) {
      while (!gpu::can_finish(pending.front().readback)) co_await kPause;
      finish(pending.front(), vectors);
    }
  }
  co_return vectors;
}

Embedder::Pending Embedder::start(std::span<const Ids> texts) {
  std::array<Ids, kFields> fields;
  const auto add = [&](const Ids& text) {
    const auto first = static_cast<int32_t>(fields[kToken].size());
    fields[kToken].insert(fields[kToken].end(), text.begin(), text.end());
    fields[kFirstRow].resize(fields[kToken].size(), first);
    fields[kLastRow].resize(fields[kToken].size(), first + static_cast<int32_t>(text.size()) - 1);
  };
  for (const Ids& text : texts) {
    fields[kStart].push_back(static_cast<int32_t>(fields[kToken].size()));
    add(text);
    fields[kEnd].push_back(static_cast<int32_t>(fields[kToken].size()));
  }
  const int64_t rows = std::max(ceil_pow2(std::ssize(fields[kToken])), graph::Attention::kPageTokens);
  while (std::ssize(fields[kToken]) < rows) add({0});

  Step& step = steps_.try_emplace(rows, *encoder_, settings_, rows).first->second;
  Ids joined;
  for (Ids& field : fields) {
    field.resize(rows);
    joined.insert(joined.end(), field.begin(), field.end());
  }
  step.fields.write<int32_t>(0, joined);
  step.program.run();
  const int64_t count = std::ssize(texts), size = step.program.output(0).shape(1);
  return {gpu::start_read(*step.program.plan().output(0)->buffer, 4 * count * size), count, size};
}

void Embedder::finish(const Pending& pending, std::vector<std::vector<float>>& vectors) const {
  std::vector<float> pooled(pending.texts * pending.size);
  gpu::finish_read(pending.readback, std::as_writable_bytes(std::span(pooled)));
  for (int64_t text = 0; text < pending.texts; ++text)
    vectors.push_back(finished(std::span(pooled).subspan(text * pending.size, pending.size), settings_));
}

}  // namespace weft::api
