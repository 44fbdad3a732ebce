// Hands out the cache's pages, and grows it when they run out.
#pragma once

#include <algorithm>

#include "base/numbers.h"
#include "nn/kv_cache.h"

namespace weft::generate {

class PagePool {
 public:
  explicit PagePool(nn::KvCache& cache) : cache_(cache) {}

  /// Extends a page table to hold this many tokens.
  void extend(std::vector<int32_t>& table, int64_t tokens) {
    const int64_t wanted = ceil_div(tokens, nn::kPageTokens);
    const int64_t needed = handed_out_ + wanted - std::ssize(table) - std::ssize(returned_);
    // Growing copies the whole cache, so it takes some pages ahead.
    if (needed > cache_.pages()) cache_.grow(needed + std::max<int64_t>(4, needed / 16));
    while (std::ssize(table) < wanted) {
      table.push_back(returned_.empty() ? handed_out_++ : returned_.back());
      if (!returned_.empty()) returned_.pop_back();
    }
  }

  /// Takes back the pages past this many tokens.
  void shorten(std::vector<int32_t>& table, int64_t tokens) {
    for (; std::ssize(table) > ceil_div(tokens, nn::kPageTokens); table.pop_back()) returned_.push_back(table.back());
  }

 private:
  nn::KvCache& cache_;
  int32_t handed_out_ = 0;
  std::vector<int32_t> returned_;
};

}  // namespace weft::generate
