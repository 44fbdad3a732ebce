#include "text/stream_decoder.h"

#include <utility>

#include "text/utf8.h"

namespace weft::text {

std::string StreamDecoder::push(int32_t id) {
  const std::string bytes = tokenizer_.bytes(id);
  if (bytes.empty()) return {};
  unfinished_ += std::exchange(started_, true) ? bytes : tokenizer_.bytes(id, /*opens_text=*/true);

  const size_t ready = unfinished_.size() - unfinished_utf8_bytes(unfinished_);
  std::string text = repair_utf8(std::string_view(unfinished_).substr(0, ready));
  unfinished_.erase(0, ready);
  return text;
}

std::string StreamDecoder::finish() { return repair_utf8(std::exchange(unfinished_, {})); }

std::string decode(const Tokenizer& tokenizer, std::span<const int32_t> ids) {
  StreamDecoder decoder(tokenizer);
  std::string text;
  for (const int32_t id : ids) text += decoder.push(id);
  return text + decoder.finish();
}

}  // namespace weft::text
