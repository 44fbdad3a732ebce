#include "base/parallel.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace weft {

void parallel_for(int64_t count, const std::function<void(int64_t)>& work) {
  constexpr int64_t kMostThreads = 16;
  const int64_t threads = std::min({count, kMostThreads, int64_t{std::thread::hardware_concurrency()}});
  std::atomic<int64_t> next = 0;
  const auto drain = [&] {
    try {
      for (int64_t i = next++; i < count; i = next++) work(i);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> helpers;
  for (int64_t i = 1; i < threads; ++i) helpers.push_back(std::async(std::launch::async, drain));
  drain();
  for (auto& helper : helpers) helper.get();
}

}  // namespace weft
