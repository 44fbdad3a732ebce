#include "server/access.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <openssl/crypto.h>

#include <algorithm>

#include "formats/letter_case.h"
#include "server/api_error.h"

namespace weft::server {
namespace {

using formats::lower_case;

bool is_address(const std::string& host, int family) {
  in6_addr address{};
  return inet_pton(family, host.c_str(), &address) == 1;
}

std::string without_port(const std::string& authority) {
  if (authority.starts_with('[')) return authority.substr(1, authority.find(']') - 1);
  return authority.substr(0, authority.find(':'));
}

bool listed(const std::vector<std::string>& list, const std::string& name) {
  return std::ranges::any_of(list, [&](const std::string& entry) {
    return entry == "*" || lower_case(entry) == name || lower_case(entry) == name + "/";
  });
}

}  // namespace

bool is_loopback(std::string_view host) {
  const std::string name = lower_case(host);
  return name == "localhost" || name == "::1" || (name.starts_with("127.") && is_address(name, AF_INET));
}

void Access::check_site(const HttpRequest& request) const {
  const std::string authority = lower_case(request.header("host")), name = without_port(authority);
  const bool own_address = !is_loopback(host) && (is_address(name, AF_INET) || is_address(name, AF_INET6));
  if (!name.empty() && !is_loopback(name) && !own_address && name != lower_case(host) && !listed(hosts, name))
    throw ApiError(403, fmt::format("this server does not answer to the name {:.100}; see --allow-host", name));
  const std::string origin = lower_case(request.header("origin"));
  if (!origin.empty() && origin != "http://" + authority && origin != "https://" + authority &&
      !listed(origins, origin))
    throw ApiError(403, fmt::format("pages of {:.100} may not call this server; see --allow-origin", origin));
}

void Access::check_key(const HttpRequest& request, std::string_view given) const {
  constexpr std::string_view kScheme = "bearer ";
  const std::string authorization = request.header("authorization");
  if (lower_case(authorization).starts_with(kScheme)) given = std::string_view(authorization).substr(kScheme.size());
  if (api_key.empty() ||
      (given.size() == api_key.size() && CRYPTO_memcmp(given.data(), api_key.data(), given.size()) == 0))
    return;
  throw ApiError(401, given.empty() ? "this server needs an API key" : "the API key is wrong", "", "invalid_api_key");
}

void Access::share(const HttpRequest& request, HttpResponse& response) const {
  if (origins.empty()) return;
  response.headers["Vary"] = "Origin";
  const std::string origin = request.header("origin");
  if (origin.empty() || !listed(origins, lower_case(origin))) return;
  response.headers["Access-Control-Allow-Origin"] = origin;
  if (request.method != "OPTIONS") return;
  response.headers["Access-Control-Allow-Methods"] = "GET, POST";
  response.headers["Access-Control-Allow-Headers"] = request.header("access-control-request-headers");
  response.headers["Access-Control-Max-Age"] = "600";
}

}  // namespace weft::server
