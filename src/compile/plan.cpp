#include "compile/plan.h"

#include <algorithm>
#include <mutex>
#include <set>

#include "compile/codegen.h"
#include "compile/lower.h"
#include "kernels/tunings.h"

namespace weft::compile {
namespace {

std::mutex plans_mutex;

std::set<Plan*>& live_plans() {
  static auto& plans = *new std::set<Plan*>;  // Not freed: a static plan may outlive it.
  return plans;
}

/// The most work for one submission. Drivers reset a GPU whose submission takes about two seconds.
double most_operations() { return gpu::capabilities().info.kind == "discrete" ? 5e11 : 1e11; }

/// Where a long plan's submissions end, but for the last. The first is short, so that the GPU starts while the host
/// records the rest.
std::vector<size_t> split_submissions(std::span<const Plan::Step> steps) {
  constexpr double kLeastToSplit = 2.5e10;
  double total = 0;
  for (const Plan::Step& step : steps) total += step.variants->operations;
  std::vector<size_t> ends;
  double queued = 0;
  for (size_t i = 0; total > kLeastToSplit && i + 1 < steps.size(); ++i) {
    queued += steps[i].variants->operations;
    if (queued < std::min(most_operations(), ends.empty() ? total / 5 : total)) continue;
    ends.push_back(i + 1);
    queued = 0;
  }
  return ends;
}

}  // namespace

void Plan::Step::choose(const kernels::Variant& other) {
  variant = &other;
  parameters[1] = other.workgroups;
  pipeline = kernels::pipeline(variants->problem, other, slots);
}

gpu::DispatchPtr Plan::Step::prepare() const {
  std::vector<gpu::BufferPtr> buffers(storages.size());
  std::ranges::transform(storages, buffers.begin(), &Storage::buffer);
  return gpu::prepare(pipeline, buffers, parameters, variant->workgroups);
}

Plan::Plan(std::span<const graph::NodePtr> outputs, PlanOptions options) {
  const std::vector<graph::NodePtr> lowered = lower(outputs);
  std::vector<Kernel> kernels = generate_kernels(lowered, options.fuse);
  const auto storages = plan_memory(kernels, lowered);
  for (Kernel& kernel : kernels) {
    Step& step = steps_.emplace_back(kernel.variants, nullptr, std::move(kernel.slots), kernel.parameters);
    for (const graph::Node* node : kernel.buffers) step.storages.push_back(storages.at(node));
    step.choose(kernels::best_known(*kernel.variants));
  }
  dispatches_.resize(steps_.size());
  submission_ends_ = split_submissions(steps_);
  for (const graph::NodePtr& output : lowered) outputs_.push_back(storages.at(buffer_owner(output.get())));
  const std::scoped_lock lock(plans_mutex);
  live_plans().insert(this);
}

Plan::~Plan() {
  const std::scoped_lock lock(plans_mutex);
  live_plans().erase(this);
}

void Plan::run() {
  const std::scoped_lock lock(plans_mutex);
  for (size_t i = 0; i < steps_.size(); ++i) {
    if (!dispatches_[i]) dispatches_[i] = steps_[i].prepare();
  }
  size_t first = 0;
  for (const size_t end : submission_ends_) {
    gpu::run(std::span(dispatches_).subspan(first, end - first));
    gpu::flush();
    first = end;
  }
  gpu::run(std::span(dispatches_).subspan(first));
}

void Plan::choose(const kernels::Variants& variants, const kernels::Variant& variant) {
  const std::scoped_lock lock(plans_mutex);
  for (size_t i = 0; i < steps_.size(); ++i) {
    if (steps_[i].variants.get() != &variants || steps_[i].variant == &variant) continue;
    steps_[i].choose(variant);
    dispatches_[i] = nullptr;
  }
}

void grow(Storage& storage, int64_t bytes) {
  gpu::BufferPtr larger = gpu::allocate(bytes);
  gpu::copy(*storage.buffer, *larger, gpu::size_of(*storage.buffer));
  const std::scoped_lock lock(plans_mutex);
  storage.buffer = std::move(larger);
  for (Plan* plan : live_plans()) {
    for (size_t i = 0; i < plan->steps_.size(); ++i) {
      const auto is_grown = [&](const StoragePtr& bound) { return bound.get() == &storage; };
      if (std::ranges::any_of(plan->steps_[i].storages, is_grown)) plan->dispatches_[i] = nullptr;
    }
  }
}

}  // namespace weft::compile
