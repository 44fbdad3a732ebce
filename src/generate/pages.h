// Hands out the cache's pages, and grows it when they run out. A page may have several holders.
#pragma once

#include <algorithm>

#include "base/numbers.h"
#include "nn/kv_cache.h"

namespace weft::generate {

class PagePool {
 public:
  explicit PagePool(nn::KvCache& cache, bool windowed = false) : cache_(cache), windowed_(windowed) {}

  /// Makes sure that this many pages can be taken, for a caller who will need at most `later` more.
  void reserve(int64_t pages, int64_t later = INT32_MAX) {
    const int64_t needed = in_use() + pages;
    // Growing copies the whole cache, so it takes some pages ahead.
    if (needed > cache_.pages(windowed_))
      cache_.grow(needed + std::min(std::max<int64_t>(4, needed / 16), later), windowed_);
  }

  [[nodiscard]] int32_t take() {
    reserve(1);
    if (returned_.empty()) {
      returned_.push_back(static_cast<int32_t>(holders_.size()));
      holders_.push_back(0);
    }
    const int32_t page = returned_.back();
    returned_.pop_back();
    return share(page);
  }

  /// Adds a holder, who must give the page back too. No one may write to a shared page.
  int32_t share(int32_t page) {
    ++holders_[page];
    return page;
  }

  void give_back(int32_t page) {
    if (--holders_[page] == 0) returned_.push_back(page);
  }

  [[nodiscard]] bool is_shared(int32_t page) const { return holders_[page] > 1; }
  [[nodiscard]] int64_t in_use() const { return std::ssize(holders_) - std::ssize(returned_); }
  /// How many can be taken before the cache grows.
  [[nodiscard]] int64_t spare() const { return cache_.pages(windowed_) - in_use(); }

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
  std::vector<int32_t> holders_;  // Of each page that was ever handed out.
  std::vector<int32_t> returned_;
};

}  // namespace weft::generate
