#pragma once

#include <coroutine>
#include <optional>
#include <utility>

namespace weft {

/// A coroutine that says `co_await kPause` between its steps, so that a browser, which may not block, can run it a step
/// at a time. What it was given by reference must outlive it.
template <class Result>
class [[nodiscard]] Steps {
 public:
  struct promise_type {  // NOLINT(readability-identifier-naming): the language's name.
    Steps get_return_object() { return Steps(std::coroutine_handle<promise_type>::from_promise(*this)); }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_value(Result value) { result = std::move(value); }
    void unhandled_exception() { throw; }

    std::optional<Result> result;
  };

  Steps(Steps&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  ~Steps() {
    if (handle_) handle_.destroy();
  }

  /// Runs up to the next pause. False once it has ended.
  bool step() {
    if (!handle_.done()) handle_.resume();
    return !handle_.done();
  }

  /// Runs the steps that are left.
  Result finish() {
    while (step()) {
    }
    return std::move(handle_.promise().result).value();
  }

 private:
  explicit Steps(std::coroutine_handle<promise_type> handle) : handle_(handle) {}

  std::coroutine_handle<promise_type> handle_;
};

inline constexpr std::suspend_always kPause;

}  // namespace weft
