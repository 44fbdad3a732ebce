#pragma once

#include <weft/model.h>

#include "generate/scheduler.h"
#include "text/stream_decoder.h"

namespace weft::api {

/// Runs one request to its end, turning its tokens into text and watching for stop strings. Sets the request's
/// on_token and on_finish. If this throws, the scheduler may still hold the request and must not be used again.
[[nodiscard]] Reply write_reply(generate::Scheduler& scheduler, generate::Request request, text::StreamDecoder decoder,
                                const std::vector<std::string>& stop_strings, const TextCallback& on_text);

}  // namespace weft::api
