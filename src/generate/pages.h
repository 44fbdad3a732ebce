// Hands out the cache's pages, and grows it when they run out.
#pragma once

#include <algorithm>

#include "base/numbers.h"
#include "nn/kv_cache.h"

namespace weft::generate {

class PagePool {
 public:
  explicit PagePool(nn::KvCache& cache, bool windowed = false) : cache_(cache), windowed_(windowed) {}

  /// Makes sure that this many pages can be taken.
  void reserve(int64_t pages) {
    const int64_t needed = handed_out_ + pages - std::ssize(returned_);
    // Growing copies the whole cache, so it takes some pages ahead.
    if (needed > cache_.pages(windowed_)) cache_.grow(needed + std::max<int64_t>(4, needed / 16), windowed_);
  }

  [[nodiscard]] int32_t take() {
    reserve(1);
    if (returned_.empty()) return handed_out_++;
    const int32_t page = returned_.back();
    returned_.pop_back();
    return page;
  }

  void give_back(int32_t page) { returned_.push_back(page); }

  /// Extends a page table to hold this many tokens.
  void extend(std::vector<int32_t>& table, int64_t tokens) {
    const int64_t wanted = ceil_div(tokens, nn::kPageTokens);
    reserve(wanted - std::ssize(table));
    while (std::ssize(table) < wanted) table.push_back(take());
  }

  /// Takes back the pages past this many tokens.
  void shorten(std::vector<int32_t>& table, int64_t tokens) {
    for (; std::ssize(table) > ceil_div(tokens, nn::kPageTokens); table.pop_back()) give_back(table.back());
  }

 private:
  nn::KvCache& cache_;
  bool windowed_;
  int32_t handed_out_ = 0;
  std::vector<int32_t> returned_;
};

}  // namespace weft::generate
