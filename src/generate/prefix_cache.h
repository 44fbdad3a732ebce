// The prompts that sequences have computed, as a tree with a page at each node.
//
// With full attention a sequence can go on from any node. With a window or a recurrent state it also needs a snapshot.
#pragma once

#include <list>
#include <map>

#include "generate/pages.h"

namespace weft::generate {

class PrefixCache {
 public:
  /// Holds its pages and its slot for as long as it lives.
  struct Snapshot {
    int64_t position = 0;
    std::vector<int32_t> window_pages;  ///< Those that the position sees.
    int32_t state_slot = 0;
  };
  using SnapshotPtr = std::shared_ptr<const Snapshot>;

  struct Match {
    int64_t known = 0;           ///< How many tokens the tree has.
    int64_t tokens = 0;          ///< How many of them can be skipped.
    std::vector<int32_t> pages;  ///< Of the latter.
    SnapshotPtr snapshot;
  };

  /// It may have `snapshots` at once, whose slots of recurrent states start at `first_slot`.
  PrefixCache(const nn::CacheShape& shape, PagePool& full, PagePool& windowed, int32_t first_slot, int32_t snapshots);
  PrefixCache(const PrefixCache&) = delete;
  PrefixCache& operator=(const PrefixCache&) = delete;

  [[nodiscard]] bool needs_snapshots() const { return needs_snapshots_; }

  [[nodiscard]] Match find(std::span<const int32_t> tokens);

  /// Shares the whole pages among these tokens. A snapshot is of the end of the last.
  void insert(std::span<const int32_t> tokens, std::span<const int32_t> pages, SnapshotPtr snapshot);

  /// Takes the place of the snapshot that has been unused the longest. Null if sequences hold them all.
  [[nodiscard]] SnapshotPtr new_snapshot(int64_t position, std::span<const int32_t> window_pages);

  /// Drops the leaf that has been unused the longest, and whose page no sequence holds unless `even_held`. False if
  /// there is none.
  bool drop_one(bool even_held);

 private:
  using Key = std::array<int32_t, nn::kPageTokens>;
  struct Node;
  using Nodes = std::list<Node>;
  using Children = std::map<Key, Nodes::iterator>;

  struct Node {
    Children* siblings;
    Children::iterator entry;  // Its own, among them.
    int32_t page;              // -1 if the model has no attention.
    SnapshotPtr snapshot;
    Children children;
  };

  /// The nodes of the longest known prefix.
  [[nodiscard]] std::vector<Nodes::iterator> walk(std::span<const int32_t> tokens);
  void touch(std::span<const Nodes::iterator> path);

  PagePool &full_, &windowed_;
  bool needs_snapshots_;
  std::vector<int32_t> free_slots_;
  Children roots_;
  Nodes nodes_;  // The latest used comes last, and each node after its children.
};

}  // namespace weft::generate
