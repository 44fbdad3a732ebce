#include "api/reply.h"

#include "api/stopwatch.h"
#include "text/stop_filter.h"

namespace weft::api {

Reply write_reply(generate::Scheduler& scheduler, generate::Request request, text::StreamDecoder decoder,
                  const std::vector<std::string>& stop_strings, const TextCallback& on_text) {
  Reply reply{.prompt_ids = request.prompt};
  text::StopFilter filter(stop_strings);
  const Stopwatch stopwatch;
  const auto emit = [&](const std::string& piece) {
    reply.text += piece;
    if (on_text && !piece.empty()) on_text(piece);
  };

  request.on_token = [&](int32_t id) {
    const double now = stopwatch.milliseconds();
    if (reply.token_ids.empty()) reply.prefill_ms = now;
    reply.decode_ms = now - reply.prefill_ms;
    reply.token_ids.push_back(id);
    emit(filter.push(decoder.push(id)));
    return !filter.stopped();
  };
  request.on_finish = [&](FinishReason reason) {
    reply.finish_reason = reason;
    if (reply.token_ids.empty()) reply.prefill_ms = stopwatch.milliseconds();
  };
  scheduler.submit(std::move(request));
  scheduler.run();

  emit(filter.push(decoder.finish()));
  emit(filter.finish());
  if (filter.stopped()) reply.finish_reason = FinishReason::kStop;
  return reply;
}

}  // namespace weft::api
