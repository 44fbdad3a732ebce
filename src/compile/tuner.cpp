#include "compile/tuner.h"

#include <algorithm>
#include <chrono>

#include "kernels/tunings.h"

namespace weft::compile {
namespace {

constexpr double kSampleMicroseconds = 2000;
constexpr int kSamples = 3;
/// A later candidate must beat the best so far by this factor, so that noise does not pick the winner.
constexpr double kClearWin = 0.99;

double microseconds_for(std::span<const gpu::DispatchPtr> dispatches, int repeats) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) {
    gpu::run(dispatches);
    gpu::flush();
  }
  gpu::wait();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

/// All the steps of one problem run in turn, so that each finds its weights as cold as it would in the plan.
double time_variant(std::vector<Plan::Step> steps, const kernels::Variant& variant) {
  std::vector<gpu::DispatchPtr> dispatches;
  for (Plan::Step& step : steps) {
    step.choose(variant);
    dispatches.push_back(step.prepare());
  }
  const int repeats = static_cast<int>(kSampleMicroseconds / microseconds_for(dispatches, 1)) + 1;
  double best = microseconds_for(dispatches, repeats);
  for (int i = 1; i < kSamples; ++i) best = std::min(best, microseconds_for(dispatches, repeats));
  return best / static_cast<double>(repeats * dispatches.size());
}

}  // namespace

void tune(Plan& plan, size_t candidates, const TimingCallback& on_timing) {
  std::map<std::string_view, std::vector<Plan::Step>> problems;
  for (const Plan::Step& step : plan.steps()) {
    if (step.variants->list.size() > 1) problems[step.variants->problem].push_back(step);
  }
  const auto tried = [&](const Plan::Step& step) {
    return std::span(step.variants->list).first(std::min(candidates, step.variants->list.size()));
  };
  plan.run();
  for (const auto& [problem, steps] : problems) {
    // Everything compiles at once, and is ready before any clock starts.
    std::vector<Plan::Step> compiling;
    for (const kernels::Variant& variant : tried(steps[0])) {
      for (const Plan::Step& step : steps) compiling.emplace_back(step).choose(variant);
    }
    for (const Plan::Step& step : compiling) std::ignore = step.prepare();

    const kernels::Variant* best = nullptr;
    double best_time = 0;
    for (const kernels::Variant& variant : tried(steps[0])) {
      const double time = time_variant(steps, variant);
      if (on_timing) on_timing(problem, variant.label, time);
      if (best != nullptr && time > kClearWin * best_time) continue;
      best = &variant;
      best_time = time;
    }
    kernels::remember(*steps[0].variants, *best);
    plan.choose(*steps[0].variants, *best);
  }
}

}  // namespace weft::compile
