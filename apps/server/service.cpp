#include "server/service.h"

#include <fmt/format.h>

#include "gpu/device.h"
#include "gpu/status.h"
#include "server/endpoints.h"
#include "server/page.h"
#include "server/writer.h"

namespace weft::server {
namespace {

enum class Needs : uint8_t { kAnyModel, kLanguageModel, kEmbeddingModel, kTranslationModel };

struct Route {
  std::string name;  // Its path, for all but the page's files and a model's own.
  bool posted;
  Needs needs;
  std::function<HttpResponse(const CallPtr&, const HttpRequest&)> answer;

  [[nodiscard]] bool is_open() const { return name == "/health" || name == "/" || name == "/languages"; }
  /// Those take a form too, with the key in it, and have errors of another shape.
  [[nodiscard]] bool is_libretranslate() const { return needs == Needs::kTranslationModel; }
};

Json body_of(const HttpRequest& request, const Route& route) {
  const size_t first = request.body.find_first_not_of(" \t\r\n");
  if (!route.is_libretranslate() || (first != std::string::npos && request.body[first] == '{'))
    return parse_json(request.body, "the body");
  Json form = Json::object();
  for (const char* key : {"q", "source", "target", "format", "alternatives", "api_key"}) {
    if (const auto field = request.form.find(key); field != request.form.end()) form[key] = field->second;
  }
  return form;
}

HttpResponse error_response(const ApiError& error, const Route* route) {
  if (route != nullptr && route->is_libretranslate())
    return {.status = error.status == 401 ? 403 : error.status, .body = dump({{"error", error.what()}})};
  HttpResponse response{.status = error.status, .body = dump(error_body(error))};
  if (error.status == 401) response.headers["WWW-Authenticate"] = "Bearer";
  if (error.status == 429 || error.status == 503) response.headers["Retry-After"] = "1";
  return response;
}

bool names_a_model(std::string_view path) { return path.starts_with("/v1/models/") || path.starts_with("/models/"); }

ApiError too_large() { return {413, fmt::format("the body is larger than the limit of {} bytes", kMostBodyBytes)}; }

}  // namespace

class Service::Handler final : public HttpHandler {
 public:
  explicit Handler(ServiceOptions given)
      : options(std::move(given)),
        queue(options.sequences + options.queue),
        http(options.access.host, options.port, queue.capacity() + kSpareConnections) {
    const auto writing = [this](auto endpoint) {
      return
          [this, endpoint](const CallPtr& call, const HttpRequest&) { return endpoint(call, *writer, options.name); };
    };
    routes_ = {
        {"/v1/chat/completions", true, Needs::kLanguageModel, writing(chat_completions)},
        {"/v1/completions", true, Needs::kLanguageModel, writing(completions)},
        {"/v1/responses", true, Needs::kLanguageModel, writing(responses)},
        {"/v1/embeddings", true, Needs::kEmbeddingModel,
         [this](auto& call, auto&) {
           return in_turn(*call, [&](auto& check) { return embeddings(*call, *model, options.name, check); });
         }},
        {"/translate", true, Needs::kTranslationModel,
         [this](auto& call, auto&) {
           return in_turn(*call, [&](auto& check) { return translate(*call, *model, check); });
         }},
        {"/languages", false, Needs::kTranslationModel,
         [this](auto&, auto&) {
           std::call_once(languages_listed_, [&] { languages_ = languages(*model); });
           return languages_;
         }},
        {"/v1/models", false, Needs::kAnyModel, [this](auto&, auto& request) { return models(request); }},
        {"/health", false, Needs::kAnyModel, [this](auto&, auto&) { return health(); }},
        {"/metrics", false, Needs::kAnyModel, [this](auto&, auto&) { return all_metrics(); }},
        {"/", false, Needs::kAnyModel, [](auto&, auto& request) { return page_file(request.path).value(); }},
    };
  }

  bool wants_body(const HttpRequest& request) override {
    try {
      admit(request, route_of(request));
      return true;
    } catch (const ApiError&) {
      return false;
    }
  }

  HttpResponse answer(const HttpRequest& request) override {
    return handle(request, [&](const CallPtr& call, const Route* route) {
      if (request.method == "OPTIONS") {
        options.access.check_site(request);
        return HttpResponse{.status = 204};
      }
      admit(request, route);
      if (route->posted) {
        call->hold(1);
        call->body = body_of(request, *route);
      }
      if (route->is_libretranslate() && !route->is_open())
        options.access.check_key(request, Fields(call->body).text("api_key").value_or(""));
      return route->answer(call, request);
    });
  }

  HttpResponse refuse(const HttpRequest& request, int status) override {
    return handle(request, [&](const CallPtr&, const Route*) -> HttpResponse {
      throw status == 413 ? too_large() : ApiError(status, "the request is not valid HTTP, or passes its limits");
    });
  }

  static constexpr int64_t kSpareConnections = 256;  // For those that are idle, or are about to be refused.

  ServiceOptions options;
  Queue queue;
  Metrics metrics;
  Model* model = nullptr;
  std::optional<Writer> writer;
  std::atomic<bool> stopping = false;

 private:
  HttpResponse handle(const HttpRequest& request,
                      const std::function<HttpResponse(const CallPtr&, const Route*)>& work) {
    const Route* route = route_of(request);
    const auto call =
        std::make_shared<Call>(request, route != nullptr ? route->name : "other", queue, metrics, options.log);
    HttpResponse response;
    try {
      response = work(call, route);
    } catch (const std::exception&) {
      response = error_response(ApiError::current(), route);
    }
    if (!response.stream) call->status = response.status;
    response.headers["X-Content-Type-Options"] = "nosniff";
    options.access.share(request, response);
    return response;
  }

  const Route* route_of(const HttpRequest& request) const {
    const std::string& path = request.path;
    const std::string name = page_file(path) ? "/" : names_a_model(path) ? "/v1/models" : path;
    const auto route = std::ranges::find_if(
        routes_, [&](const Route& route) { return route.name == name || route.name == "/v1" + name; });
    return route == routes_.end() ? nullptr : &*route;
  }

  /// All that can be refused before the body is read.
  void admit(const HttpRequest& request, const Route* route) const {
    options.access.check_site(request);
    if (route == nullptr) throw ApiError(404, "there is nothing at this path", "", "unknown_url");
    if (request.method != (route->posted ? "POST" : "GET"))
      throw ApiError(405, fmt::format("{} takes only {}", route->name, route->posted ? "POST" : "GET"));
    if (!route->is_open() && !route->is_libretranslate()) options.access.check_key(request);
    const std::string length = request.header("content-length");
    if (std::strtoull(length.c_str(), nullptr, 10) > kMostBodyBytes) throw too_large();
    const Needs kind = writer                        ? Needs::kLanguageModel
                       : model->is_embedding_model() ? Needs::kEmbeddingModel
                                                     : Needs::kTranslationModel;
    if (route->needs == Needs::kAnyModel || route->needs == kind) return;
    const auto own = std::ranges::find(routes_, kind, &Route::needs);
    throw ApiError(400, fmt::format("this model does not serve {}; use {}", route->name, own->name), "model");
  }

  /// For work on the model itself, which takes one thread at a time.
  HttpResponse in_turn(Call& call, const std::function<HttpResponse(const std::function<void()>&)>& work) {
    const std::function<void()> check = [&] {
      if (stopping) throw ApiError(503, "the server is shutting down");
      if (call.client_left()) throw ApiError::client_left();
    };
    const std::scoped_lock lock(turn_);
    check();
    return work(check);
  }

  HttpResponse models(const HttpRequest& request) const {
    Json entry{{"id", options.name}, {"object", "model"}, {"created", started_}, {"owned_by", "weft"}};
    entry["max_model_len"] = context();
    if (names_a_model(request.path)) return {.body = dump(entry)};
    return {.body = dump({{"object", "list"}, {"data", Json::array({entry})}})};
  }

  HttpResponse health() const {
    if (queue.closed()) throw ApiError(503, "the server is shutting down");
    try {
      if (queue.size() == 0) gpu::wait();  // An idle device shows its loss only when it is given work.
      gpu::check();
    } catch (const DeviceError& error) {
      throw ApiError(503, error.what());
    }
    return {.body = dump({{"status", "ok"}})};
  }

  HttpResponse all_metrics() {
    return {.type = "text/plain; version=0.0.4; charset=utf-8",
            .body = metrics.text() + (writer ? writer->engine().metrics() : "") +
                    metric("queue_places", "gauge", "Replies and other work that run or wait.", queue.size()) +
                    metric("gpu_bytes", "gauge", "GPU memory in weft's buffers.", gpu::held_bytes())};
  }

  std::vector<Route> routes_;
  std::mutex turn_;
  std::once_flag languages_listed_;
  HttpResponse languages_;
  int64_t started_ = unix_time();

 public:
  int64_t context() const { return writer ? writer->context() : model->context(); }

  HttpServer http;  // It comes last, so that its threads end first.
};

Service::Service(ServiceOptions options) : handler_(std::make_unique<Handler>(std::move(options))) {}

Service::~Service() { stop(); }

void Service::start(Model& model) {
  const ServiceOptions& options = handler_->options;
  handler_->model = &model;
  if (!model.is_embedding_model() && !model.is_encoder_decoder())
    handler_->writer.emplace(model, EngineOptions{options.context, options.sequences, options.cache_tokens});
  handler_->http.start(*handler_);
}

std::string Service::url() const {
  const std::string& host = handler_->options.access.host;
  return fmt::format("http://{}:{}", host.find(':') == std::string::npos ? host : "[" + host + "]",
                     handler_->http.port());
}

int64_t Service::context() const { return handler_->context(); }

bool Service::drain(std::chrono::milliseconds time) {
  handler_->queue.close();
  return handler_->queue.wait_until_empty(time);
}

void Service::stop() {
  handler_->stopping = true;
  handler_->queue.close();
  if (handler_->writer) handler_->writer->engine().close({503, "the server is shutting down"});
  handler_->http.stop();
}

}  // namespace weft::server
