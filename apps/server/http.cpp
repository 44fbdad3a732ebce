#include "server/http.h"

#define CPPHTTPLIB_LISTEN_BACKLOG 1024
// `curl -d` calls its JSON a form.
#define CPPHTTPLIB_FORM_URL_ENCODED_PAYLOAD_MAX_LENGTH weft::server::kMostBodyBytes
#include <httplib.h>

#include <cstring>

#include "base/fail.h"
#include "formats/letter_case.h"

namespace weft::server {
namespace {

using Handled = httplib::Server::HandlerResponse;

constexpr time_t kReadSeconds = 10, kWriteSeconds = 30;
constexpr time_t kIdleSeconds = 15;  // Longer than clients keep an idle connection, so that they are first to close it.

HttpRequest from_library(const httplib::Request& from) {
  HttpRequest request{.method = from.method == "HEAD" ? "GET" : from.method,
                      .path = from.path,
                      .peer = from.remote_addr,
                      .body = from.body,
                      .form = {from.params.begin(), from.params.end()},
                      .client_left = from.is_connection_closed};
  for (const auto& [name, value] : from.headers) request.headers.emplace(formats::lower_case(name), value);
  for (const auto& [name, field] : from.form.fields) request.form.emplace(name, field.content);
  return request;
}

void to_library(HttpResponse from, httplib::Response& response) {
  response.status = from.status;
  for (const auto& [name, value] : from.headers) response.set_header(name, value);
  if (!from.stream) return response.set_content(std::move(from.body), from.type);
  response.set_chunked_content_provider(from.type, [stream = std::move(from.stream)](size_t, httplib::DataSink& sink) {
    stream([&](std::string_view part) { return part.empty() || sink.write(part.data(), part.size()); });
    sink.done();
    return true;
  });
}

}  // namespace

struct HttpServer::State {
  httplib::Server server;
  int port = 0;
  std::thread listener;
};

HttpServer::HttpServer(const std::string& host, int port, size_t most_connections) : state_(std::make_unique<State>()) {
  httplib::Server& server = state_->server;
  server.new_task_queue = [=] { return new httplib::ThreadPool(8, most_connections, most_connections); };
  server.set_socket_options([](socket_t socket) {  // The default lets two servers share a port.
    httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  });
  server.set_tcp_nodelay(true).set_payload_max_length(kMostBodyBytes);
  server.set_read_timeout(kReadSeconds).set_write_timeout(kWriteSeconds).set_keep_alive_timeout(kIdleSeconds);
  errno = 0;
  state_->port = port == 0 ? server.bind_to_any_port(host) : server.bind_to_port(host, port) ? port : -1;
  if (state_->port < 0)
    fail("cannot listen on port {} of {}: {}", port, host, errno != 0 ? std::strerror(errno) : "no such address");
}

HttpServer::~HttpServer() { stop(); }

int HttpServer::port() const { return state_->port; }

void HttpServer::start(HttpHandler& handler) {
  httplib::Server& server = state_->server;
  const httplib::Server::Handler answer = [&handler](const httplib::Request& request, httplib::Response& response) {
    to_library(handler.answer(from_library(request)), response);
  };
  server.set_pre_routing_handler([&handler, answer](const httplib::Request& request, httplib::Response& response) {
    if (request.method == "POST" && handler.wants_body(from_library(request))) return Handled::Unhandled;
    answer(request, response);
    return Handled::Handled;
  });
  server.Post("/:first", answer).Post("/:first/:second", answer).Post("/:first/:second/:third", answer);
  server.set_error_handler([&handler](const httplib::Request& request, httplib::Response& response) {
    if (response.body.empty()) to_library(handler.refuse(from_library(request), response.status), response);
  });
  state_->listener = std::thread([&server] { server.listen_after_bind(); });
  server.wait_until_ready();
}

void HttpServer::stop() {
  state_->server.stop();
  if (state_->listener.joinable()) state_->listener.join();
}

}  // namespace weft::server
