// What the server needs of HTTP. Only http.cpp sees the library.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

namespace weft::server {

struct HttpRequest {
  std::string method, path, peer;
  std::map<std::string, std::string> headers;  ///< By their names in lower case.
  std::string_view body;
  std::multimap<std::string, std::string> form;  ///< The fields of the query, and of a body that is a form.
  std::function<bool()> client_left;

  [[nodiscard]] std::string header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }
};

/// Sends part of a body. False if the client has left, or has stopped reading.
using Send = std::function<bool(std::string_view)>;

struct HttpResponse {
  int status = 200;
  std::string type = "application/json";
  std::string body;
  std::function<void(const Send&)> stream;  ///< In place of `body`. It runs once the headers are sent.
  std::map<std::string, std::string> headers;
};

class HttpHandler {
 public:
  virtual ~HttpHandler() = default;
  /// Whether to read the body. If not, answer() is called without it, and must refuse.
  [[nodiscard]] virtual bool wants_body(const HttpRequest& request) = 0;
  [[nodiscard]] virtual HttpResponse answer(const HttpRequest& request) = 0;
  /// For a request that broke HTTP's rules or limits.
  [[nodiscard]] virtual HttpResponse refuse(const HttpRequest& request, int status) = 0;
};

inline constexpr size_t kMostBodyBytes = size_t{8} << 20;

/// Gives each connection a thread.
class HttpServer {
 public:
  /// Takes the port at once, or any free one for 0. Throws Error.
  HttpServer(const std::string& host, int port, size_t most_connections);
  ~HttpServer();

  [[nodiscard]] int port() const;
  /// Serves on other threads until stop(), which waits for them.
  void start(HttpHandler& handler);
  void stop();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weft::server
