#include "compile/plan.h"

#include <algorithm>
#include <mutex>
#include <set>

namespace weft::compile {
namespace {

std::mutex plans_mutex;

std::set<Plan*>& live_plans() {
  static auto& plans = *new std::set<Plan*>;  // Not freed: a static plan may outlive it.
  return plans;
}

}  // namespace

Plan::Plan(std::span<const graph::NodePtr> outputs, PlanOptions options) {
  const Inputs inputs = Outline(outputs).inputs;
  Executable executable(outputs, inputs, options.fuse);
  storages_ = executable.memory.storages(inputs.sources);
  for (compile::Step& step : executable.steps) steps_.push_back({std::move(step), storages_});
  for (const size_t place : executable.memory.outputs) outputs_.push_back(storages_[place]);
  dispatches_.resize(steps_.size());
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
  gpu::run(dispatches_);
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
      const auto is_grown = [&](const Binding& bound) { return plan->storages_[bound.place].get() == &storage; };
      if (std::ranges::any_of(plan->steps_[i].bindings, is_grown)) plan->dispatches_[i] = nullptr;
    }
  }
}

}  // namespace weft::compile
