#pragma once

#include <optional>

#include "server/http.h"

namespace weft::server {

/// One of the files of apps/chat, which are embedded at build time.
[[nodiscard]] std::optional<HttpResponse> page_file(std::string_view path);

}  // namespace weft::server
