// Fills the slots of each kind of kernel. A root is a stored node that the kernel computes.
#pragma once

#include "compile/kernel.h"

namespace weft::compile {

/// What the templates return: the variants, and the count that they call parameters.size.
struct Launch {
  kernels::VariantsPtr variants;
  int64_t size = 0;
};

/// The node whose elements a root's store slot steps through.
[[nodiscard]] inline const graph::Node* stepped(const graph::Node* root) {
  return root->is<graph::Scatter>() ? root->input(2) : root;
}

/// Whether the root is a Scatter of each element to its own place. It is then a map that may read its target there.
[[nodiscard]] inline bool overwrites(const graph::Node* root) {
  return root->is<graph::Scatter>() && root->input(1)->is<graph::Iota>() && root->input(1)->size() == root->size();
}

[[nodiscard]] inline bool scatters(const graph::Node* root) { return root->is<graph::Scatter>() && !overwrites(root); }

/// 4 where the root can be written a quad at a time, else 1.
[[nodiscard]] inline int store_width(const graph::Node* root) {
  if (size_of(root->dtype) > 4) return 1;
  return scatters(root) && root->size() / root->shape[0] % 4 != 0 ? 1 : 4;
}

/// Whether a program's root has one word for each quad of a matmul, so that its store slot can write a quarter as much.
[[nodiscard]] inline bool narrows(const graph::Node* root, const graph::Node* matmul) {
  return root->is<graph::Function>() && root->known == graph::Known::kAtRun && size_of(root->dtype) == 4 &&
         4 * root->size() == matmul->size();
}

/// A root, and the one or two matmuls of the same shape that its store slot follows.
struct Segment {
  const graph::Node* root;
  std::vector<const graph::Node*> matmuls;
  const graph::Node* reduction = nullptr;  ///< Instead, one over each of the root's rows, which are whole quads.
};

/// Defines a function `name(i)` that gives the node's elements.
void define_lookup(KernelBuilder& kernel, std::string_view name, const graph::Node* node);

Launch fill_matmul(KernelBuilder& kernel, std::span<const Segment> segments);
Launch fill_map(KernelBuilder& kernel, const graph::Node* root);
Launch fill_rows(KernelBuilder& kernel, const graph::Node* root, const graph::Node* reduction);
Launch fill_sibling_rows(KernelBuilder& kernel, std::span<const Segment> segments);
Launch fill_routine(KernelBuilder& kernel, const graph::Node* root);
Launch fill_attention(KernelBuilder& kernel, const graph::Node* root);
Launch fill_search(KernelBuilder& kernel, const graph::Node* root);
Launch fill_recurrence(KernelBuilder& kernel, const graph::Node* root);
Launch fill_sample(KernelBuilder& kernel, const graph::Node* root);

}  // namespace weft::compile
