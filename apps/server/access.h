// Who may talk to the server.
#pragma once

#include <vector>

#include "server/http.h"

namespace weft::server {

/// For a name or an address, with no port.
[[nodiscard]] bool is_loopback(std::string_view host);

struct Access {
  std::string host = "127.0.0.1";    ///< Where the server listens.
  std::string api_key;               ///< Empty lets anyone in.
  std::vector<std::string> hosts;    ///< More names by which it may be called. "*" is any.
  std::vector<std::string> origins;  ///< Other sites whose pages may call it. "*" is any.

  /// Refuses a foreign Host, which is how a page reaches a private address through its own DNS, and a foreign Origin.
  void check_site(const HttpRequest& request) const;
  /// The key is a bearer token, or else `given`.
  void check_key(const HttpRequest& request, std::string_view given = "") const;
  /// Lets a listed origin read the response.
  void share(const HttpRequest& request, HttpResponse& response) const;
};

}  // namespace weft::server
