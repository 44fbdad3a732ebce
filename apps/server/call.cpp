#include "server/call.h"

#include <fmt/chrono.h>

#include <random>

namespace weft::server {

void Queue::enter(int64_t count) {
  const std::scoped_lock lock(mutex_);
  if (closed_) throw ApiError(503, "the server is shutting down");
  if (size_ + count > capacity_)
    throw ApiError(429, fmt::format("the server is full: {} of its {} places are taken", size_, capacity_), "",
                   "rate_limit_exceeded");
  size_ += count;
}

void Queue::leave(int64_t count) {
  const std::scoped_lock lock(mutex_);
  size_ -= count;
  changed_.notify_all();
}

void Queue::close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
}

bool Queue::closed() const {
  const std::scoped_lock lock(mutex_);
  return closed_;
}

bool Queue::wait_until_empty(std::chrono::milliseconds time) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, time, [&] { return size_ == 0; });
}

int64_t Queue::size() const {
  const std::scoped_lock lock(mutex_);
  return size_;
}

Call::Call(const HttpRequest& request, std::string route, Queue& queue, Metrics& metrics, const Log& log)
    : client_left(request.client_left),
      peer_(request.peer),
      method_(request.method == "GET" || request.method == "POST" || request.method == "OPTIONS" ? request.method
                                                                                                 : "OTHER"),
      route_(std::move(route)),
      queue_(queue),
      metrics_(metrics),
      log_(log) {}

Call::~Call() {  // NOLINT(bugprone-exception-escape): only if memory runs out.
  using std::chrono::duration_cast, std::chrono::milliseconds;
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  std::string line = fmt::format("{:%FT%T}Z {} {} {} {} ms={}", now, peer_, method_, route_, status,
                                 duration_cast<milliseconds>(std::chrono::steady_clock::now() - start_).count());
  if (usage.prompt > 0)
    line += fmt::format(" prompt={} cached={} completion={}", usage.prompt, usage.cached, usage.completion);
  if (usage.first_token)
    line += fmt::format(" first_token_ms={}", duration_cast<milliseconds>(*usage.first_token - start_).count());
  metrics_.record(route_, status, usage, start_);
  log_(line);
  queue_.leave(places_);
}

void Call::hold(int64_t places) {
  if (places > queue_.capacity())
    throw ApiError(400,
                   fmt::format("the request asks for {} replies, and the server holds {}", places, queue_.capacity()));
  if (places <= places_) return;
  queue_.enter(places - places_);
  places_ = places;
}

std::string new_id(std::string_view prefix) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
  thread_local std::mt19937_64 random([] {
    std::random_device device;
    return uint64_t{device()} << 32 | device();
  }());
  std::string id(prefix);
  for (int i = 0; i < 24; ++i) id += kLetters[random() % kLetters.size()];
  return id;
}

int64_t unix_time() { return std::chrono::system_clock::to_time_t(std::chrono::system_clock::now()); }

}  // namespace weft::server
