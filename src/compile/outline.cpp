#include "compile/outline.h"

#include <atomic>
#include <memory_resource>
#include <unordered_map>

namespace weft::compile {
namespace {

using namespace graph;

class KeyWriter {
 public:
  explicit KeyWriter(std::string& key) : key_(key) {}

  template <class... Numbers>
  void put(Numbers... numbers) {
    (put_number(static_cast<uint64_t>(numbers)), ...);
  }
  void put_all(const auto& numbers) {
    put(numbers.size());
    for (const auto number : numbers) put(number);
  }

  void operator()(Map op) { put(op); }
  void operator()(Reduce op) { put(op); }
  void operator()(const Function& op) { key_.append(op.name).push_back(0); }
  void operator()(const Concat& op) { put(op.axis); }
  void operator()(const Decode& op) { (*this)(op.packing); }
  void operator()(const Matmul& op) { (*this)(op.packing); }
  void operator()(const Packing& op) { put(reinterpret_cast<intptr_t>(op.format), op.rows, op.columns, op.fits_f16); }
  void operator()(const View& op) {
    put(op.offset);
    put_all(op.strides);
  }
  void operator()(const Routine& op) {
    key_.append(op.name).push_back(0);
    put(op.workgroups, op.tile, op.combine);
    put_all(op.arguments);
  }
  /// An operation whose settings are not spelled out above matches no other.
  template <class Op>
  void operator()(const Op&) {
    static std::atomic<int64_t> count = 0;
    if constexpr (!std::is_empty_v<Op>) put(++count);
  }

 private:
  /// Seven bits to a byte, since most numbers are small.
  void put_number(uint64_t number) {
    for (; number >= 128; number >>= 7) key_.push_back(static_cast<char>(number | 128));
    key_.push_back(static_cast<char>(number));
  }

  std::string& key_;
};

/// The value's place in a list without repeats, to which it is added if need be.
template <class T, class Places>
size_t place_of(const T& value, const typename Places::key_type& identity, std::vector<T>& list, Places& places) {
  const auto [entry, fresh] = places.try_emplace(identity, list.size());
  if (fresh) list.push_back(value);
  return entry->second;
}

}  // namespace

// Every evaluation comes through here, so a small graph's tables stay on the stack.
Outline::Outline(std::span<const NodePtr> outputs) {
  constexpr size_t kUsualNodes = 16;
  std::array<std::byte, 4096> room;
  std::pmr::monotonic_buffer_resource arena(room.data(), room.size());
  std::pmr::unordered_map<const void*, size_t> numbers(&arena);  // Of nodes, and of storages.
  std::pmr::unordered_map<uint64_t, size_t> constants(&arena);
  std::pmr::vector<std::pair<Node*, size_t>> path(&arena);  // Each node, and its next input.
  numbers.reserve(kUsualNodes);
  path.reserve(kUsualNodes);
  order.reserve(kUsualNodes);
  key.reserve(kUsualNodes * 16);
  KeyWriter writer(key);

  const auto describe = [&](Node* node) {
    writer.put(node->op.index(), node->dtype, node->known, node->inputs.size());
    writer.put_all(node->shape);
    for (const NodePtr& input : node->inputs) writer.put(numbers.at(input.get()));
    if (const auto* source = std::get_if<Source>(&node->op)) {
      writer.put(place_of(source->storage, source->storage.get(), inputs.sources, numbers));
    } else if (const auto* constant = std::get_if<Constant>(&node->op)) {
      writer.put(place_of(constant->bits, constant->bits, inputs.constants, constants));
    } else {
      std::visit(writer, node->op);
    }
    numbers.emplace(node, order.size());
    order.push_back(node);
  };
  for (const NodePtr& output : outputs) {
    if (!numbers.contains(output.get())) path.emplace_back(output.get(), 0);
    while (!path.empty()) {
      auto& [node, next] = path.back();
      if (next == node->inputs.size()) {
        describe(node);
        path.pop_back();
      } else if (Node* input = node->inputs[next++].get(); !numbers.contains(input)) {
        path.emplace_back(input, 0);
      }
    }
  }
  writer.put(-1);
  for (const NodePtr& output : outputs) writer.put(numbers.at(output.get()));
}

}  // namespace weft::compile
