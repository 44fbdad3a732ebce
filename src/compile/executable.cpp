#include "compile/executable.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include "compile/buffer_pool.h"
#include "compile/codegen.h"
#include "compile/lower.h"
#include "kernels/tunings.h"

namespace weft::compile {
namespace {

using namespace graph;

constexpr size_t kMostCached = 1024;
/// The host waits after this many runs, so that the queue does not grow without bound.
constexpr uint64_t kMostRunsAhead = 512;

class KeyWriter {
 public:
  explicit KeyWriter(std::string& key) : key_(key) {}

  template <class... Numbers>
  void put(Numbers... numbers) {
    for (const int64_t word : std::initializer_list<int64_t>{static_cast<int64_t>(numbers)...}) {
      key_.append(reinterpret_cast<const char*>(&word), sizeof word);
    }
  }
  void put_all(const auto& numbers) {
    put(numbers.size());
    for (const auto number : numbers) put(number);
  }

  void operator()(const Constant& op) { put(op.bits); }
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
  std::string& key_;
};

}  // namespace

Outline::Outline(std::span<const NodePtr> outputs) {
  KeyWriter writer(key);
  std::unordered_map<const void*, size_t> numbers;  // Of nodes, and of storages.
  for (const NodePtr& node : topological_order(outputs)) {
    writer.put(node->op.index(), node->dtype, node->known, node->inputs.size());
    writer.put_all(node->shape);
    for (const NodePtr& input : node->inputs) writer.put(numbers.at(input.get()));
    if (node->is<Source>()) {
      const StoragePtr& storage = node->as<Source>().storage;
      const auto [entry, fresh] = numbers.emplace(storage.get(), sources.size());
      if (fresh) sources.push_back(storage);
      writer.put(entry->second);
    } else {
      std::visit(writer, node->op);
    }
    numbers.emplace(node.get(), numbers.size());
  }
  for (const NodePtr& output : outputs) writer.put(numbers.at(output.get()));
}

Executable::Executable(std::span<const NodePtr> outputs, const Outline& outline) : bytes_(outline.sources.size()) {
  std::unordered_map<const void*, size_t> places;
  for (const StoragePtr& source : outline.sources) places.emplace(source.get(), places.size());
  const auto place_of = [&](const Node* node) {
    if (node->is<Source>()) return places.at(node->as<Source>().storage.get());
    const auto [entry, fresh] = places.emplace(node, bytes_.size());
    if (fresh) bytes_.push_back(node->bytes());
    return entry->second;
  };
  const std::vector<NodePtr> lowered = lower(outputs);
  for (Kernel& kernel : generate_kernels(lowered, true)) {
    const kernels::Variant& variant = kernels::best_known(*kernel.variants);
    kernel.parameters[1] = variant.workgroups;
    Step& step = steps_.emplace_back(kernels::pipeline(kernel.variants->problem, variant, kernel.slots),
                                     kernel.parameters, variant.workgroups);
    for (const Node* node : kernel.buffers) step.places.push_back(place_of(node));
  }
  for (const NodePtr& output : lowered) outputs_.push_back(place_of(buffer_owner(output.get())));

  std::unordered_set<size_t> needed_later(outputs_.begin(), outputs_.end());
  for (size_t i = steps_.size(); i-- > 0;) {
    for (const size_t place : steps_[i].places) {
      if (needed_later.insert(place).second) steps_[i].last_uses.push_back(place);
    }
  }
}

std::vector<StoragePtr> Executable::run(std::span<const StoragePtr> sources) const {
  std::vector<StoragePtr> storages(sources.begin(), sources.end());
  storages.resize(bytes_.size());
  const auto at = [&](size_t place) -> const StoragePtr& {
    if (!storages[place]) storages[place] = std::make_shared<Storage>(pooled_buffer(bytes_[place]));
    return storages[place];
  };
  for (const Step& step : steps_) {
    std::vector<gpu::BufferPtr> buffers(step.places.size());
    std::ranges::transform(step.places, buffers.begin(), [&](size_t place) { return at(place)->buffer; });
    const gpu::DispatchPtr dispatch = gpu::prepare(step.pipeline, buffers, step.parameters, step.workgroups);
    gpu::run({&dispatch, 1});
    for (const size_t place : step.last_uses) storages[place] = nullptr;
  }
  static std::atomic<uint64_t> runs = 0;
  if (!steps_.empty()) ++runs % kMostRunsAhead == 0 ? gpu::wait() : gpu::flush();
  std::vector<StoragePtr> outputs(outputs_.size());
  std::ranges::transform(outputs_, outputs.begin(), at);
  return outputs;
}

std::shared_ptr<const Executable> executable_for(std::span<const NodePtr> outputs, const Outline& outline) {
  using Cache = std::unordered_map<std::string, std::shared_ptr<const Executable>>;
  static std::mutex mutex;
  static auto& [recent, older] = *new std::pair<Cache, Cache>;  // Not freed, like the device.
  const std::scoped_lock lock(mutex);
  if (const auto found = recent.find(outline.key); found != recent.end()) return found->second;
  const auto kept = older.extract(outline.key);
  auto executable = kept ? kept.mapped() : std::make_shared<const Executable>(outputs, outline);
  if (2 * recent.size() >= kMostCached) older = std::exchange(recent, {});
  return recent[outline.key] = std::move(executable);
}

}  // namespace weft::compile
