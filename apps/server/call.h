// One request, from its arrival to the last byte of its answer.
#pragma once

#include <condition_variable>

#include "server/http.h"
#include "server/json.h"
#include "server/metrics.h"

namespace weft::server {

/// Counts the work that is running or waiting.
class Queue {
 public:
  explicit Queue(int64_t capacity) : capacity_(capacity) {}

  /// Throws ApiError if that many do not fit, or once it is closed.
  void enter(int64_t count);
  void leave(int64_t count);

  void close();
  [[nodiscard]] bool closed() const;
  /// False if work is still left after that time.
  [[nodiscard]] bool wait_until_empty(std::chrono::milliseconds time);
  [[nodiscard]] int64_t size() const;
  [[nodiscard]] int64_t capacity() const { return capacity_; }

 private:
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  int64_t capacity_, size_ = 0;
  bool closed_ = false;
};

/// When it ends, it leaves the queue, and is logged and counted.
class Call {
 public:
  using Log = std::function<void(std::string_view)>;

  /// `route` is from the server's own table, so that the log never quotes a client.
  Call(const HttpRequest& request, std::string route, Queue& queue, Metrics& metrics, const Log& log);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  /// Holds this many places in the queue, in all. Throws ApiError.
  void hold(int64_t places);

  std::function<bool()> client_left;
  Json body;  ///< Of a POST.
  int status = 200;
  Usage usage;

 private:
  std::string peer_, method_, route_;
  Queue& queue_;
  Metrics& metrics_;
  const Log& log_;
  int64_t places_ = 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};
using CallPtr = std::shared_ptr<Call>;

/// A prefix and 24 random letters and digits.
[[nodiscard]] std::string new_id(std::string_view prefix);

[[nodiscard]] int64_t unix_time();

}  // namespace weft::server
