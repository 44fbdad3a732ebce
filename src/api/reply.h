#pragma once

#include <weft/model.h>

#include "api/stopwatch.h"
#include "generate/scheduler.h"
#include "text/stop_filter.h"
#include "text/stream_decoder.h"

namespace weft::api {

/// Turns one request's tokens into text, and watches for stop strings.
class ReplyWriter {
 public:
  /// With `drops_space`, a space at the start is no part of the reply.
  ReplyWriter(text::StreamDecoder decoder, const std::vector<std::string>& stop_strings, bool drops_space,
              TextCallback on_text);
  ReplyWriter(const ReplyWriter&) = delete;
  ReplyWriter& operator=(const ReplyWriter&) = delete;

  /// Sets the request's on_token and on_finish, which refer to this writer.
  void attach(generate::Request& request, std::function<void(int32_t)> on_token = {});

  /// Once the request has finished.
  [[nodiscard]] Reply finish();

 private:
  void emit(std::string piece);

  text::StreamDecoder decoder_;
  text::StopFilter filter_;
  bool drops_space_;
  TextCallback on_text_;
  Stopwatch stopwatch_;
  Reply reply_;
};

}  // namespace weft::api
