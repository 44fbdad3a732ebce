// One dispatch, as the compiler describes it, and the bookkeeping of its bindings and constants.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "compile/fusion.h"
#include "graph/index.h"
#include "kernels/pipelines.h"

namespace weft::compile {

struct Binding {
  const graph::Node* node;  ///< The buffer's owner.
  size_t part = 0;
  size_t place = 0;  ///< In the memory plan.
};

/// How a kernel takes the value of Constant nodes.
struct ConstantUse {
  uint64_t bits;
  bool wide;
  std::optional<size_t> word;  ///< Its first among the kernel's words, unless it is compiled in.

  void write(uint64_t value, std::span<uint32_t> words) const;
};

struct Kernel {
  kernels::VariantsPtr variants;
  kernels::Slots slots;
  std::vector<Binding> bindings;
  int64_t size = 0;
  /// Constants, sizes and arguments. The first kMostConstants are parameters, and a last binding holds any others.
  std::vector<uint32_t> words;
  std::vector<ConstantUse> constants;
  int64_t part_steps = 0;  ///< Of a map that takes the parts of its arrays in turn.
};

/// The kernels, with one for each part in place of each such map.
[[nodiscard]] std::vector<Kernel> spell_out_parts(std::vector<Kernel> kernels);

/// Gathers what a kernel's slots use.
class KernelBuilder {
 public:
  explicit KernelBuilder(const Fusion& fusion) : fusion(fusion) {}

  /// Binds a stored node, and returns the binding's name. Its elements are quads, but for a write with `width` 1
  /// and for types of more than 4 bytes.
  std::string read(const graph::Node* node);
  std::string write(const graph::Node* node, int width = 4);
  /// One such element, and the statement that replaces it. Only these two reach a node that is larger than a binding.
  std::string read_at(const graph::Node* node, const std::string& index);
  std::string write_at(const graph::Node* node, int width, const std::string& index, const std::string& value);
  /// Has a map bind one part of each array at a time, so that it needs no more bindings for being large.
  void take_parts_in_turn(const graph::Node& root, int width);
  /// Binds a stored node as vectors of 16 bytes.
  std::string read_raw(const graph::Node* node);
  /// Binds a Decode node's weights, and includes their format's functions.
  std::string decoder(const graph::Node& decode);

  /// An expression with a Constant node's value. It is passed as data, so that it may be infinite, and may differ
  /// between users of one pipeline.
  std::string constant(uint64_t bits, DType dtype);
  /// The same for a word that has a place of its own, so that its value never changes the shader.
  std::string argument(uint32_t word);

  /// Has sizes passed as data from now on, so that one shader serves them all. A program keeps its own compiled in.
  void share_between_sizes(const graph::Node& root);
  [[nodiscard]] bool sizes_are_data() const { return sizes_are_data_; }
  /// An index as WGSL.
  std::string text(const graph::Index& index);

  /// Enables any extension of WGSL that values of this type need.
  void use_type(DType dtype);
  /// Includes a file of wgsl/math, for the type that holds `dtype`.
  void include_math(std::string_view library, DType dtype);

  void define(const std::string& function) { functions_ += function; }
  [[nodiscard]] bool fits() const;
  /// `size` is what the template calls parameters.size.
  [[nodiscard]] Kernel finish(kernels::VariantsPtr variants, int64_t size) &&;

  const Fusion& fusion;
  kernels::Values values;
  /// Nodes that turned out not to fit in a slot. If there are any, the kernel is void, and they need buffers.
  std::vector<const graph::Node*> misfits;

 private:
  [[nodiscard]] bool is_split(const graph::Node* node) const;
  [[nodiscard]] bool has_room(size_t words) const;
  std::string declare(bool writable, const std::string& name, const std::string& element);
  /// Returns the stem of the names of the functions that read and write an element.
  std::string bind_parts(const graph::Node* node, bool writable, int width);
  std::string bind(const graph::Node* node, bool writable, const std::string& element);

  Kernel kernel_;
  bool sizes_are_data_ = false;
  std::map<std::pair<const graph::Node*, std::string>, std::string> names_;
  std::map<const graph::Node*, std::string> decoders_;
  std::set<std::pair<std::string_view, std::string_view>> libraries_;
  std::map<uint32_t, std::string> sizes_;
  std::string bindings_, functions_;
};

}  // namespace weft::compile
