// Writes the WGSL that computes unstored nodes inside a template's slot.
#pragma once

#include <optional>
#include <unordered_map>

#include "compile/kernel.h"
#include "graph/index.h"

namespace weft::compile {

/// The reductions folded into a kernel that works on rows (wgsl/parts/row_reductions.wgsl).
struct RowReductions {
  int64_t rows, length;
  int64_t kept_rows;  ///< Results that a thread keeps: 1, or one for each row.
  std::vector<const graph::Node*> folded;
  bool strided = false;  ///< A row's elements lie apart, so there is no quad to load.

  [[nodiscard]] graph::Index row() const { return graph::Index::variable("row", rows); }
  [[nodiscard]] int width() const { return length % 4 == 0 && !strided ? 4 : 1; }
};

/// The matmuls whose results a store slot is handed, as `product0` and `product1`.
struct Products {
  std::vector<const graph::Node*> matmuls;
  graph::Index first;  ///< The number of their first element.
};

class Slot {
 public:
  explicit Slot(KernelBuilder& kernel, RowReductions* reductions = nullptr, const Products* products = nullptr)
      : kernel_(kernel), reductions_(reductions), products_(products) {}

  /// The name of an element's value.
  std::string value(const graph::Node* node, const graph::Index& element);
  /// A vector of four elements in a row.
  std::string quad(const graph::Node* node, const graph::Index& first);

  /// Computes and writes `width` elements of a stored node. A Scatter's elements are those of its rows. Elements past
  /// `count` only pad the last quad.
  void store(const graph::Node* root, const graph::Index& first, int width, int count = 4);

  /// Lets elements run past their node's end, into the padding of its last quad.
  void allow_overrun() { overruns_ = true; }

  /// Loads that wait for nothing else in the slot, so that a template may start them early.
  [[nodiscard]] const std::string& loads() const { return loads_; }
  /// The rest, which comes after them.
  [[nodiscard]] const std::string& rest() const { return rest_; }
  [[nodiscard]] std::string code() const { return loads_ + rest_; }

 private:
  std::string name(const std::string& expression, bool early = false);
  std::string unpack(DType dtype, const std::string& words, const graph::Index& lane);
  std::string load(const graph::Node* node, const graph::Index& element);
  std::string compute(const graph::Node* node, const graph::Index& element);
  std::string concat(const graph::Node* node, const graph::Index& element);
  std::string gather(const graph::Node* node, const graph::Index& element);
  std::string decode(const graph::Node* node, const graph::Index& element);
  std::string reduction(const graph::Node* node, const graph::Index& element);
  std::string product(const graph::Node* node, const graph::Index& element);
  std::string misfit(const graph::Node* node);

  KernelBuilder& kernel_;
  RowReductions* reductions_;
  const Products* products_;
  bool overruns_ = false;
  std::map<std::pair<const graph::Node*, std::string>, std::string> values_;
  std::unordered_map<std::string, std::string> names_;  // By expression.
  std::string loads_, rest_;
};

}  // namespace weft::compile
