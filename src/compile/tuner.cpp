#include "compile/tuner.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/parallel.h"
#include "kernels/tunings.h"

namespace weft::compile {
namespace {

using Dispatches = std::vector<gpu::DispatchPtr>;

constexpr double kWindowMicroseconds = 1500;
constexpr int kRounds = 5;
/// An idle GPU slows its clock, and takes about this long to speed up again.
constexpr std::chrono::milliseconds kWarmUp{700};

/// One problem's candidates, each timed in a stretch of the plan. Caches are then as cold as in a real run.
class Contest {
 public:
  Contest(std::span<const Plan::Step> from_first, size_t candidates)
      : variants(*from_first[0].variants),
        tried(std::span(variants.list).first(std::min(candidates, variants.list.size()))),
        steps_(from_first) {}

  /// Shortens the stretch to about the length of a window, and waits for every candidate to compile.
  void prepare(double plan_microseconds, size_t plan_steps) {
    const auto length = static_cast<size_t>(std::ceil(plan_steps * kWindowMicroseconds / plan_microseconds));
    steps_ = steps_.first(std::min(steps_.size(), length));
    parallel_for(std::ssize(tried), [&](int64_t i) { std::ignore = window(&tried[i], true); });
  }

  /// What one dispatch adds to the stretch, for each candidate.
  [[nodiscard]] std::vector<double> run() const {
    std::vector<Dispatches> windows;
    for (const kernels::Variant& variant : tried) windows.push_back(window(&variant));
    windows.push_back(window(nullptr));
    std::vector<double> times(windows.size(), INFINITY);
    for (int round = 0; round < kRounds; ++round) {
      for (size_t i = 0; i < windows.size(); ++i) times[i] = std::min(times[i], gpu::microseconds_for(windows[i]));
    }
    const double others = times.back();
    times.pop_back();
    for (double& time : times) time = (time - others) / static_cast<double>(windows[0].size() - windows.back().size());
    return times;
  }

  const kernels::Variants& variants;
  const std::span<const kernels::Variant> tried;

 private:
  /// The stretch with the problem in this variant, or left out.
  [[nodiscard]] Dispatches window(const kernels::Variant* variant, bool problem_alone = false) const {
    Dispatches dispatches;
    for (const Plan::Step& step : steps_) {
      if (step.variants.get() != &variants) {
        if (!problem_alone) dispatches.push_back(step.prepare());
      } else if (variant != nullptr) {
        Plan::Step changed = step;
        changed.choose(*variant);
        dispatches.push_back(changed.prepare());
      }
    }
    return dispatches;
  }

  std::span<const Plan::Step> steps_;
};

}  // namespace

void tune(Plan& plan, size_t candidates, const TimingCallback& on_timing) {
  const std::span<const Plan::Step> steps = plan.steps();
  Dispatches whole;
  std::vector<Contest> contests;
  for (const Plan::Step& step : steps) {
    const auto same = [&](const Contest& contest) { return &contest.variants == step.variants.get(); };
    if (step.variants->list.size() > 1 && std::ranges::none_of(contests, same)) {
      contests.emplace_back(steps.subspan(whole.size()), candidates);
    }
    whole.push_back(step.prepare());
  }
  const auto warm_time = [&] {
    double time = gpu::microseconds_for(whole);
    for (const auto end = std::chrono::steady_clock::now() + kWarmUp; std::chrono::steady_clock::now() < end;) {
      time = gpu::microseconds_for(whole);
    }
    return time;
  };

  const double plan_time = warm_time();
  for (Contest& contest : contests) contest.prepare(plan_time, steps.size());
  warm_time();
  for (const Contest& contest : contests) {
    const std::vector<double> times = contest.run();
    for (size_t i = 0; on_timing && i < times.size(); ++i)
      on_timing(contest.variants.problem, contest.tried[i].label, times[i]);
    const kernels::Variant& best = contest.tried[std::ranges::min_element(times) - times.begin()];
    kernels::remember(contest.variants.problem, best.label);
    plan.choose(contest.variants, best);
  }
}

}  // namespace weft::compile
