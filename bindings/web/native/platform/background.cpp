#include "base/background.h"

#include <list>
#include <numeric>

#include "base/not_yet.h"
#include "base/parallel.h"
#include "fetching.h"

namespace weft {
namespace {

struct PutOff {
  std::list<int64_t> indices;
  std::function<void(int64_t)> work;
  std::function<void()> done;

  bool resume(bool (*enough)()) {
    for (auto index = indices.begin(); index != indices.end();) {
      try {
        work(*index);
        index = indices.erase(index);
      } catch (const NotYet&) {
        if (enough()) break;
        ++index;
      }
    }
    if (indices.empty()) done();
    return indices.empty();
  }
};

std::list<PutOff> put_off;

}  // namespace

std::launch in_background() { return std::launch::deferred; }

void parallel_for(int64_t count, const std::function<void(int64_t)>& work) {
  for (int64_t i = 0; i < count; ++i) work(i);
}

void parallel_for_then(int64_t count, std::function<void(int64_t)> work, std::function<void()> done) {
  PutOff all{std::list<int64_t>(count), std::move(work), std::move(done)};
  std::iota(all.indices.begin(), all.indices.end(), 0);
  if (!all.resume([] { return true; })) put_off.push_back(std::move(all));
}

bool web::resume_put_off(bool (*enough)()) {
  while (!put_off.empty() && put_off.front().resume(enough)) put_off.pop_front();
  return put_off.empty();
}

void web::forget_put_off() { put_off.clear(); }

}  // namespace weft
