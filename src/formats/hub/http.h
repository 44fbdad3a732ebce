#pragma once

#include <weft/error.h>

#include <cstdint>
#include <functional>
#include <memory>

#include "formats/hub/settings.h"

namespace weft::formats::hub {

/// The connection failed, stalled or was cut. Another try may work.
struct ConnectionError : Error {
  using Error::Error;
};

/// Receives a body piece by piece, each with its offset in the whole resource. It may throw.
using BodySink = std::function<void(uint64_t offset, std::string_view piece)>;

struct HttpRequest {
  std::string target;            ///< The path and query, which follow the endpoint.
  uint64_t first_byte = 0;       ///< The server may ignore this and send everything.
  std::chrono::seconds timeout;  ///< For connecting, and for any silence afterwards.
};

/// Talks to the hub's endpoint over one reused connection. Redirects are followed, but the token is not passed to
/// another host, port or scheme.
class HttpClient {
 public:
  explicit HttpClient(const Settings& settings);

  /// Returns the status. Only a successful response's body reaches `sink`. Throws ConnectionError.
  int get(const HttpRequest& request, const BodySink& sink);

  /// A header of the last response, or empty.
  [[nodiscard]] std::string header(const char* name) const;

 private:
  std::string endpoint_;
  std::unique_ptr<void, void (*)(void*)> curl_;
};

/// Percent-encodes all but the slashes.
[[nodiscard]] std::string escape_url_path(std::string_view path);

}  // namespace weft::formats::hub
