#include "server/engine.h"

#include "gpu/device.h"
#include "gpu/status.h"
#include "nn/kv_cache.h"

namespace weft::server {
namespace {

bool on_software() { return current_device().kind == "software"; }

/// How many tokens the cache may hold on this device.
int64_t tokens_that_fit(const nn::CacheShape& shape) {
  constexpr int64_t kUnknownFreeBytes = int64_t{8} << 30;
  const gpu::Capabilities& caps = gpu::capabilities();
  const int64_t free_bytes =
      caps.info.memory_bytes > 0 ? static_cast<int64_t>(caps.info.memory_bytes) - gpu::held_bytes() : kUnknownFreeBytes;
  int64_t tokens = INT32_MAX, token_bytes = 0;
  for (const nn::KvShape& layer : shape.attention) {
    if (layer.window > 0) continue;
    const int64_t key_bytes = layer.kv_heads * layer.head_dim * 2;
    tokens = std::min(tokens, caps.max_binding_bytes / key_bytes);
    token_bytes += 2 * key_bytes;
  }
  if (token_bytes > 0) tokens = std::min(tokens, free_bytes / 2 / token_bytes);
  return std::max<int64_t>(tokens / nn::kPageTokens, 16) * nn::kPageTokens;
}

generate::SchedulerOptions scheduler_options(const models::LanguageModel& model, const EngineOptions& options) {
  constexpr int64_t kUsualTokens = 1024;
  int64_t cache = options.cache_tokens;
  if (cache == 0) cache = std::max(tokens_that_fit(model.cache_shape()), options.context);
  const int64_t context = options.context > 0 ? options.context : std::min(model.max_context(), cache);
  const int64_t usual = on_software() ? kUsualTokens / 4 : kUsualTokens;
  return {.context = context,
          .max_sequences = options.sequences,
          .speculate = options.speculate,
          .interleave = true,
          .shared_tokens = std::max<int64_t>(options.sequences, 8) * usual,
          .cache_tokens = cache};
}

}  // namespace

Engine::Engine(std::shared_ptr<models::LanguageModel> model, const EngineOptions& options)
    : model_(std::move(model)),
      options_(scheduler_options(*model_, options)),
      scheduler_(std::make_unique<generate::Scheduler>(model_, options_)),
      compiling_(!on_software()),
      thread_([this] { loop(); }) {}

Engine::~Engine() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void Engine::submit(const std::shared_ptr<Generation>& generation, std::vector<generate::Request> requests) {
  {
    const std::scoped_lock lock(mutex_);
    if (closed_) return generation->fail(*closed_);
    std::erase_if(generations_, [](const auto& earlier) { return earlier.expired(); });
    generations_.push_back(generation);
    std::ranges::move(requests, std::back_inserter(inbox_));
  }
  changed_.notify_one();
}

void Engine::close(const ApiError& error) {
  {
    const std::scoped_lock lock(mutex_);
    closed_ = error;
  }
  fail_all(error);
}

void Engine::fail_all(const ApiError& error) {
  const std::scoped_lock lock(mutex_);
  for (const auto& entry : generations_) {
    if (const auto generation = entry.lock()) generation->fail(error);
  }
}

bool Engine::work(std::vector<generate::Request> requests) {
  if (!scheduler_) scheduler_ = std::make_unique<generate::Scheduler>(model_, options_);
  for (generate::Request& request : requests) scheduler_->submit(std::move(request));
  if (scheduler_->step()) return true;
  if (compiling_) compiling_ = scheduler_->compile_ahead();
  return compiling_;
}

void Engine::loop() {
  for (bool busy = compiling_;;) {
    std::unique_lock lock(mutex_);
    load_ = scheduler_ ? scheduler_->load() : generate::Load();
    changed_.wait(lock, [&] { return busy || stopping_ || !inbox_.empty(); });
    if (stopping_) return;
    std::vector<generate::Request> requests = std::exchange(inbox_, {});
    lock.unlock();
    try {
      busy = work(std::move(requests));
    } catch (const std::exception&) {
      fail_all({500, ApiError::current().what()});
      scheduler_.reset();
      busy = compiling_ = false;
    }
  }
}

std::string Engine::metrics() const {
  const std::scoped_lock lock(mutex_);
  return metric("sequences_running", "gauge", "Replies that are being written.", load_.running) +
         metric("sequences_waiting", "gauge", "Replies that wait for a place.", load_.waiting + std::ssize(inbox_)) +
         metric("cache_tokens", "gauge", "Room in the cache's pages that are in use.", load_.cache_tokens) +
         metric("cache_limit_tokens", "gauge", "The most that the cache may hold.", options_.cache_tokens) +
         metric("preemptions_total", "counter", "Replies that were sent back to wait.", load_.preemptions) +
         metric("compiling", "gauge", "1 until every likely step has been compiled.", compiling_ ? 1 : 0);
}

}  // namespace weft::server
