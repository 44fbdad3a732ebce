#include "generate/prefix_cache.h"

#include <numeric>
#include <ranges>

namespace weft::generate {
namespace {

using nn::kPageTokens;

/// Bounds the tree of a model that has no pages to run out of.
constexpr size_t kMostNodes = size_t{1} << 16;

std::array<int32_t, kPageTokens> key_of(std::span<const int32_t> tokens, size_t page) {
  std::array<int32_t, kPageTokens> key{};
  std::ranges::copy(tokens.subspan(page * kPageTokens, kPageTokens), key.begin());
  return key;
}

}  // namespace

PrefixCache::PrefixCache(const nn::CacheShape& shape, PagePool& full, PagePool& windowed, int32_t first_slot,
                         int32_t snapshots)
    : full_(full),
      windowed_(windowed),
      needs_snapshots_(shape.window() > 0 || !shape.states.empty()),
      free_slots_(snapshots) {
  std::iota(free_slots_.begin(), free_slots_.end(), first_slot);
}

std::vector<PrefixCache::Nodes::iterator> PrefixCache::walk(std::span<const int32_t> tokens) {
  std::vector<Nodes::iterator> path;
  for (Children* children = &roots_; path.size() < tokens.size() / kPageTokens; children = &path.back()->children) {
    const auto child = children->find(key_of(tokens, path.size()));
    if (child == children->end()) break;
    path.push_back(child->second);
  }
  return path;
}

void PrefixCache::touch(std::span<const Nodes::iterator> path) {
  for (const auto& node : std::views::reverse(path)) nodes_.splice(nodes_.end(), nodes_, node);
}

PrefixCache::Match PrefixCache::find(std::span<const int32_t> tokens) {
  std::vector<Nodes::iterator> path = walk(tokens);
  Match match{.known = std::ssize(path) * kPageTokens};
  touch(path);
  while (needs_snapshots_ && !path.empty() && !path.back()->snapshot) path.pop_back();
  match.tokens = std::ssize(path) * kPageTokens;
  for (const auto& node : path) {
    if (node->page >= 0) match.pages.push_back(node->page);
    match.snapshot = node->snapshot;
  }
  return match;
}

void PrefixCache::insert(std::span<const int32_t> tokens, std::span<const int32_t> pages, SnapshotPtr snapshot) {
  std::vector<Nodes::iterator> path = walk(tokens);
  for (size_t page = path.size(); page < tokens.size() / kPageTokens; ++page) {
    Children& siblings = path.empty() ? roots_ : path.back()->children;
    const auto entry = siblings.try_emplace(key_of(tokens, page)).first;
    entry->second = nodes_.insert(nodes_.end(), {&siblings, entry, pages.empty() ? -1 : full_.share(pages[page])});
    path.push_back(entry->second);
  }
  if (snapshot) path.back()->snapshot = std::move(snapshot);
  touch(path);
  while (nodes_.size() > kMostNodes) drop_one(/*even_held=*/true);
}

PrefixCache::SnapshotPtr PrefixCache::new_snapshot(int64_t position, std::span<const int32_t> window_pages) {
  for (auto node = nodes_.begin(); free_slots_.empty() && node != nodes_.end(); ++node) {
    if (node->snapshot.use_count() == 1) node->snapshot = nullptr;
  }
  if (free_slots_.empty()) return nullptr;
  const auto release = [this](const Snapshot* snapshot) {
    for (const int32_t page : snapshot->window_pages) windowed_.give_back(page);
    free_slots_.push_back(snapshot->state_slot);
    delete snapshot;
  };
  for (const int32_t page : window_pages) windowed_.share(page);
  SnapshotPtr snapshot(new Snapshot{position, {window_pages.begin(), window_pages.end()}, free_slots_.back()}, release);
  free_slots_.pop_back();
  return snapshot;
}

bool PrefixCache::drop_one(bool even_held) {
  const auto node = std::ranges::find_if(nodes_, [&](const Node& node) {
    return node.children.empty() && (even_held || node.page < 0 || !full_.is_shared(node.page));
  });
  if (node == nodes_.end()) return false;
  if (node->page >= 0) full_.give_back(node->page);
  node->siblings->erase(node->entry);
  nodes_.erase(node);
  return true;
}

}  // namespace weft::generate
