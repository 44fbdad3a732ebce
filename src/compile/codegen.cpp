#include "compile/codegen.h"

#include <algorithm>
#include <unordered_map>

#include "base/fail.h"
#include "compile/templates.h"
#include "graph/views.h"
#include "kernels/packing.h"

namespace weft::compile {
namespace {

using namespace graph;

constexpr size_t kMostSegments = 4;
constexpr size_t kMostLoadSlots = 8;

/// Whether two matmuls divide the rows of their x among workgroups in the same way.
bool same_groups(const Node* a, const Node* b) {
  if (a->inputs.size() != b->inputs.size()) return a->shape[0] == 1 && b->shape[0] == 1;
  return a->as<Matmul>().routing != Matmul::Routing::kGrouped || a->input(2) == b->input(2);
}

bool same_x(const Node* a, const Node* b) {
  return under_reshapes(a->input(0)) == under_reshapes(b->input(0)) && a->input(0)->shape == b->input(0)->shape &&
         a->as<Matmul>().method == b->as<Matmul>().method && same_groups(a, b);
}

/// Whether a program's matvecs of different x suit one tiling. Short ones may differ in depth, since they only wait.
bool suit_one_tiling(const Node* a, const Node* b) {
  constexpr int64_t kShortDepth = 512;
  const auto plain = [](const Node* node) {
    return node->as<Matmul>().method == Matmul::Method::kMatvec && node->inputs.size() == 2 &&
           node->known == Known::kAtRun;
  };
  const Packing &first = a->as<Matmul>().packing, &second = b->as<Matmul>().packing;
  return plain(a) && plain(b) && a->shape[0] == b->shape[0] &&
         (first.columns == second.columns || std::max(first.columns, second.columns) <= kShortDepth) &&
         kernels::has_integer_codes(*first.format) == kernels::has_integer_codes(*second.format);
}

/// Whether a program's root has a row of whole quads for each row of the reduction.
bool fills_rows(const Node* root, const Node* reduction) {
  const Node* rows = reduction->input(0);
  return root->known == Known::kAtRun && stepped(root)->size() == rows->size() && rows->shape.back() % 4 == 0;
}

/// One try at a graph's kernels. It either succeeds, or finds more nodes that need buffers.
class Attempt {
 public:
  Attempt(std::span<const NodePtr> order, const NodeSet& required, bool merge_siblings) : fusion_(order, required) {
    std::vector<std::vector<Segment>> groups;  // Each becomes a kernel.
    std::unordered_map<const Node*, size_t> groups_needed;
    for (const NodePtr& node : order) {
      size_t needed = 0;
      for (const NodePtr& input : node->inputs) needed = std::max(needed, groups_needed.at(input.get()));
      if (fusion_.stored(node.get()) && !node->is<Source>() && stepped(node.get())->size() > 0) {
        Segment segment = segment_of(node.get());
        // A sibling joins an earlier kernel, if all that it reads is ready before that one.
        const bool may_join = merge_siblings && (!segment.matmuls.empty() || segment.reduction != nullptr);
        size_t place = may_join ? needed : groups.size();
        while (place < groups.size() && !can_join(groups[place], segment) && !can_run_beside(groups[place], segment))
          ++place;
        if (may_join && place == groups.size() && comes_too_late(segment, groups))
          misfits.push_back(segment.matmuls[0]);
        if (place == groups.size()) groups.emplace_back();
        groups[place].push_back(std::move(segment));
        needed = place + 1;
      }
      groups_needed[node.get()] = needed;
    }
    for (const std::vector<Segment>& group : groups) build(group);
  }

  std::vector<Kernel> kernels;
  std::vector<const Node*> misfits;

 private:
  /// Picks the matmuls that the root's store slot can follow. Any others will show up as misfits.
  [[nodiscard]] Segment segment_of(const Node* root) const {
    Segment segment{root};
    if (root->is<Attention, Sample, Summarize, Shortlist, Advance, Routine, Recurrence>() || store_width(root) != 4)
      return segment;
    const std::vector<const Node*> within = fusion_.heavy_within(root);
    // Most store slots hold either matmuls or reductions, and each of the others takes a kernel of its own.
    const bool mostly_reduces =
        !holds_both(root, within) && 2 * std::ranges::count_if(within, &Node::is<Reduce>) > std::ssize(within);
    for (const Node* heavy : within) {
      if (heavy->is<Reduce>() && segment.reduction == nullptr && fills_rows(root, heavy)) segment.reduction = heavy;
      const bool follows = heavy->size() == stepped(root)->size() || narrows(root, heavy);
      if (mostly_reduces || !heavy->is<Matmul>() || !follows || segment.matmuls.size() == 2) continue;
      if (segment.matmuls.empty() || same_x(segment.matmuls[0], heavy)) segment.matmuls.push_back(heavy);
    }
    return segment;
  }

  /// Whether these are one matvec with no reductions in its load slot, which leaves room for those over the root's
  /// rows.
  [[nodiscard]] bool holds_both(const Node* root, const std::vector<const Node*>& within) const {
    const auto fits = [&](const Node* heavy) {
      if (heavy->is<Reduce>()) return fills_rows(root, heavy) && heavy->size() == root->shape[0];
      const Node* x = under_reshapes(heavy->input(0));
      return heavy->as<Matmul>().method == Matmul::Method::kMatvec && heavy->inputs.size() == 2 &&
             heavy->shape == root->shape && (fusion_.stored(x) || fusion_.heavy_within(x).empty());
    };
    return root->shape.size() == 2 && std::ranges::count_if(within, &Node::is<Matmul>) == 1 &&
           std::ranges::all_of(within, fits);
  }

  static bool can_join(const std::vector<Segment>& group, const Segment& segment) {
    const Segment& first = group[0];
    if (group.size() >= kMostSegments || first.matmuls.size() != segment.matmuls.size()) return false;
    if (!segment.matmuls.empty())
      return std::ranges::all_of(group,
                                 [&](const Segment& other) { return same_x(other.matmuls[0], segment.matmuls[0]); });
    return first.reduction != nullptr &&
           first.reduction->input(0)->shape.back() == segment.reduction->input(0)->shape.back();
  }

  /// Whether a matvec can share a kernel with others of another x, each through a load slot of its own.
  [[nodiscard]] bool can_run_beside(const std::vector<Segment>& group, const Segment& segment) const {
    const auto suits = [&](const Segment& one) {
      if (one.matmuls.size() != 1) return false;
      const Node* x = under_reshapes(one.matmuls[0]->input(0));
      return suit_one_tiling(one.matmuls[0], segment.matmuls[0]) &&
             (fusion_.stored(x) || fusion_.heavy_within(x).empty());
    };
    return group.size() < kMostLoadSlots && suits(segment) && std::ranges::all_of(group, suits);
  }

  /// Whether a matvec misses its siblings' kernel only because its store slot waits for more. It then does better to
  /// join them, and leave the slot's work to the kernel that follows.
  static bool comes_too_late(const Segment& segment, const std::vector<std::vector<Segment>>& groups) {
    if (segment.matmuls.size() != 1 || segment.root == segment.matmuls[0]) return false;
    const Node* matmul = segment.matmuls[0];
    return matmul->as<Matmul>().method == Matmul::Method::kMatvec && matmul->inputs.size() == 2 &&
           std::ranges::any_of(groups, [&](const auto& group) { return can_join(group, segment); });
  }

  Launch fill(KernelBuilder& kernel, std::span<const Segment> group) const {
    const Node* root = group[0].root;
    if (!group[0].matmuls.empty()) return fill_matmul(kernel, group);
    if (group.size() > 1) return fill_sibling_rows(kernel, group);
    if (root->is<Attention>()) return fill_attention(kernel, root);
    if (root->is<Recurrence>()) return fill_recurrence(kernel, root);
    if (root->is<Sample>()) return fill_sample(kernel, root);
    if (root->is<Summarize, Shortlist, Advance>()) return fill_search(kernel, root);
    if (root->is<Routine>()) return fill_routine(kernel, root);
    const std::vector<const Node*> heavy = fusion_.heavy_within(root);
    const auto reduction = std::ranges::find_if(heavy, &Node::is<Reduce>);
    return reduction == heavy.end() ? fill_map(kernel, root) : fill_rows(kernel, root, *reduction);
  }

  void build(std::span<const Segment> group) {
    KernelBuilder kernel(fusion_);
    // A state's new rows may come from its other rows. One binding must then serve both.
    for (const Segment& segment : group) {
      if (segment.root->is<Scatter>() && segment.root->known == Known::kAtRun)
        kernel.write(segment.root, store_width(segment.root));
    }
    Launch launch = fill(kernel, group);
    if (!kernel.misfits.empty()) {
      misfits.insert(misfits.end(), kernel.misfits.begin(), kernel.misfits.end());
    } else if (kernel.fits()) {
      kernels.push_back(std::move(kernel).finish(std::move(launch.variants), launch.size));
    } else if (group.size() > 1) {
      build(group.first(group.size() / 2));
      build(group.subspan(group.size() / 2));
    } else {
      shed_bindings(group[0]);
    }
  }

  /// Moves work out of a kernel that binds too many buffers: a load slot first, then the matmuls, then every input.
  void shed_bindings(const Segment& segment) {
    if (!segment.matmuls.empty() && !fusion_.stored(under_reshapes(segment.matmuls[0]->input(0)))) {
      misfits.push_back(segment.matmuls[0]->input(0));
    } else if (!segment.matmuls.empty()) {
      misfits.insert(misfits.end(), segment.matmuls.begin(), segment.matmuls.end());
    } else {
      for (const NodePtr& input : segment.root->inputs) misfits.push_back(input.get());
    }
  }

  Fusion fusion_;
};

}  // namespace

std::vector<Kernel> generate_kernels(std::span<const NodePtr> outputs, bool fuse) {
  const std::vector<NodePtr> order = topological_order(outputs);
  NodeSet required;
  for (const NodePtr& node : fuse ? outputs : order) required.insert(under_reshapes(node.get()));
  while (true) {
    Attempt attempt(order, required, fuse);
    if (attempt.misfits.empty()) return std::move(attempt.kernels);
    const size_t before = required.size();
    for (const Node* node : attempt.misfits) required.insert(under_reshapes(node));
    if (required.size() == before) fail<DeviceError>("an operation needs more buffers than this device can bind");
  }
}

}  // namespace weft::compile
