#include "api/reply.h"

#include <utility>

namespace weft::api {

ReplyWriter::ReplyWriter(text::StreamDecoder decoder, const std::vector<std::string>& stop_strings, bool drops_space,
                         TextCallback on_text)
    : decoder_(std::move(decoder)), filter_(stop_strings), drops_space_(drops_space), on_text_(std::move(on_text)) {}

void ReplyWriter::emit(std::string piece) {
  if (!piece.empty() && std::exchange(drops_space_, false) && piece[0] == ' ') piece.erase(0, 1);
  reply_.text += piece;
  if (on_text_ && !piece.empty()) on_text_(piece);
}

void ReplyWriter::attach(generate::Request& request, std::function<void(int32_t)> on_token) {
  reply_.prompt_ids = request.prompt;
  request.on_token = [this, on_token = std::move(on_token)](int32_t id) {
    const double now = stopwatch_.milliseconds();
    if (reply_.token_ids.empty()) reply_.prefill_ms = now;
    reply_.decode_ms = now - reply_.prefill_ms;
    reply_.token_ids.push_back(id);
    if (on_token) on_token(id);
    emit(filter_.push(decoder_.push(id)));
    return !filter_.stopped();
  };
  request.on_finish = [this](FinishReason reason) {
    reply_.finish_reason = reason;
    if (reply_.token_ids.empty()) reply_.prefill_ms = stopwatch_.milliseconds();
  };
}

Reply ReplyWriter::finish() {
  emit(filter_.push(decoder_.finish()));
  emit(filter_.finish());
  if (filter_.stopped()) reply_.finish_reason = FinishReason::kStop;
  return std::move(reply_);
}

}  // namespace weft::api
