// Routes requests to the model, guards them, and reports on them.
#pragma once

#include <weft/model.h>

#include <chrono>

#include "server/access.h"

namespace weft::server {

struct ServiceOptions {
  std::string name;  ///< The model's, as answers give it.
  Access access;
  int port = 8080;                            ///< 0 takes any that is free.
  int64_t context = 0;                        ///< 0 is the model's own limit, or else what the cache can hold.
  int64_t sequences = 32;                     ///< Replies that are written at once.
  int64_t queue = 256;                        ///< Replies that may wait besides.
  int64_t cache_tokens = 0;                   ///< 0 is what fits in half the GPU's free memory.
  std::function<void(std::string_view)> log;  ///< Given one line for each request, on any thread.
};

class Service {
 public:
  /// Takes the port, so that a clash shows before a model is loaded. Throws Error.
  explicit Service(ServiceOptions options);
  ~Service();

  /// Starts to answer, on other threads. The model must outlive this.
  void start(Model& model);

  [[nodiscard]] std::string url() const;
  /// Most tokens in a prompt and its reply together.
  [[nodiscard]] int64_t context() const;

  /// Refuses new work, and waits up to that long for the rest. False if some is left.
  [[nodiscard]] bool drain(std::chrono::milliseconds time);

  /// Fails whatever work is left, and closes the connections.
  void stop();

 private:
  class Handler;
  std::unique_ptr<Handler> handler_;
};

}  // namespace weft::server
