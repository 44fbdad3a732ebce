#include "compile/executable.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "compile/codegen.h"
#include "compile/lower.h"
#include "kernels/tunings.h"

namespace weft::compile {
namespace {

constexpr size_t kMostCached = 1024;

std::span<const uint32_t> spilled_of(std::span<const uint32_t> words) {
  return words.subspan(std::min(words.size(), kMostConstants));
}

gpu::BufferPtr buffer_of(std::span<const uint32_t> words) {
  gpu::BufferPtr buffer = gpu::allocate(static_cast<int64_t>(words.size_bytes()));
  gpu::write(*buffer, 0, std::as_bytes(words));
  return buffer;
}

}  // namespace

void Step::choose(const kernels::Variant& other) {
  variant = &other;
  pipeline = kernels::pipeline(variants->problem, other, slots);
}

gpu::DispatchPtr Step::prepare(std::span<const StoragePtr> storages, std::span<const uint32_t> own_words) const {
  std::vector<gpu::BufferPtr> buffers;
  buffers.reserve(slots.writable.size());
  for (const Binding& binding : bindings) buffers.push_back(storages[binding.place]->part(binding.part));
  const std::span<const uint32_t> rest = spilled_of(own_words);
  if (spilled) buffers.push_back(std::ranges::equal(rest, spilled_of(words)) ? spilled : buffer_of(rest));
  // As wgsl/parts/kernel.wgsl declares them.
  gpu::Parameters parameters{static_cast<uint32_t>(size), static_cast<uint32_t>(variant->workgroups)};
  std::ranges::copy(own_words.first(own_words.size() - rest.size()), parameters.end() - kMostConstants);
  return gpu::prepare(pipeline, buffers, parameters, variant->workgroups, variants->operations);
}

Executable::Executable(std::span<const graph::NodePtr> outputs, const Inputs& inputs, bool fuse) {
  const std::vector<graph::NodePtr> lowered = lower(outputs);
  std::vector<Kernel> kernels = spell_out_parts(generate_kernels(lowered, fuse));
  memory = MemoryPlan(kernels, lowered, inputs.sources);
  for (Kernel& kernel : kernels) {
    for (const ConstantUse& use : kernel.constants) {
      const size_t input = std::ranges::find(inputs.constants, use.bits) - inputs.constants.begin();
      if (input < inputs.constants.size()) constants_.push_back({use, steps.size(), input});
    }
    Step& step = steps.emplace_back(std::move(kernel));
    step.choose(kernels::best_known(*step.variants));
    if (!spilled_of(step.words).empty()) step.spilled = buffer_of(spilled_of(step.words));
  }
}

bool Executable::accepts(const Inputs& inputs) const {
  return std::ranges::all_of(constants_, [&](const Constant& constant) {
    return constant.use.word || constant.use.bits == inputs.constants[constant.input];
  });
}

std::vector<StoragePtr> Executable::run(const Inputs& inputs) const {
  const std::vector<StoragePtr> storages = memory.storages(inputs.sources);
  std::vector<gpu::DispatchPtr> dispatches(steps.size());
  thread_local std::vector<uint32_t> words;
  auto constant = constants_.begin();
  for (size_t i = 0; i < steps.size(); ++i) {
    words = steps[i].words;
    for (; constant != constants_.end() && constant->step == i; ++constant)
      constant->use.write(inputs.constants[constant->input], words);
    dispatches[i] = steps[i].prepare(storages, words);
  }
  gpu::run(dispatches);
  gpu::flush_soon();
  std::vector<StoragePtr> outputs(memory.outputs.size());
  std::ranges::transform(memory.outputs, outputs.begin(), [&](size_t place) { return storages[place]; });
  return outputs;
}

std::shared_ptr<const Executable> executable_for(std::span<const graph::NodePtr> outputs, const Outline& outline) {
  using Cache = std::unordered_map<std::string, std::shared_ptr<const Executable>>;
  static std::mutex mutex;
  static auto& [recent, older] = *new std::pair<Cache, Cache>;  // Not freed, like the device.
  const std::scoped_lock lock(mutex);
  const auto found = recent.find(outline.key);
  if (found != recent.end() && found->second->accepts(outline.inputs)) return found->second;
  const auto kept = older.extract(outline.key);
  auto executable = kept && kept.mapped()->accepts(outline.inputs)
                        ? kept.mapped()
                        : std::make_shared<const Executable>(outputs, outline.inputs);
  if (2 * recent.size() >= kMostCached) older = std::exchange(recent, {});
  return recent[outline.key] = std::move(executable);
}

}  // namespace weft::compile
