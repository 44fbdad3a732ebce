// The thread that runs the scheduler.
#pragma once

#include <thread>

#include "server/generation.h"

namespace weft::server {

struct EngineOptions {
  int64_t context = 0;  ///< 0 is the model's own limit, or else what the cache can hold.
  int64_t sequences = 32;
  int64_t cache_tokens = 0;  ///< 0 is what fits in half the GPU's free memory.
  bool speculate = false;
};

class Engine {
 public:
  /// Throws Error if the cache cannot be made.
  Engine(std::shared_ptr<models::LanguageModel> model, const EngineOptions& options);
  ~Engine();

  /// Whatever goes wrong later fails the generation.
  void submit(const std::shared_ptr<Generation>& generation, std::vector<generate::Request> requests);

  /// Fails every generation, those still to come included.
  void close(const ApiError& error);

  [[nodiscard]] const generate::SchedulerOptions& options() const { return options_; }
  [[nodiscard]] std::string metrics() const;

 private:
  void fail_all(const ApiError& error);
  void loop();
  /// Hands the requests to the scheduler, and runs one step. False once there is nothing left to do.
  bool work(std::vector<generate::Request> requests);

  std::shared_ptr<models::LanguageModel> model_;
  generate::SchedulerOptions options_;
  std::unique_ptr<generate::Scheduler> scheduler_;  // Null after a failure, until the next request.
  std::atomic<bool> compiling_;                     // Whether idle time goes to compiling steps ahead.

  mutable std::mutex mutex_;  // Guards the rest.
  std::condition_variable changed_;
  std::vector<generate::Request> inbox_;
  std::vector<std::weak_ptr<Generation>> generations_;
  generate::Load load_;
  std::optional<ApiError> closed_;
  bool stopping_ = false;

  std::thread thread_;
};

}  // namespace weft::server
