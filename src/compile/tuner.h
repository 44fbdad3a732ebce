// Times a plan's kernels in several tilings on this device, and keeps the fastest.
#pragma once

#include "compile/plan.h"

namespace weft::compile {

/// Tries the first `candidates` variants of each problem, and records the winners in the tuning cache. The kernels run
/// many times and out of order, so the plan's outputs, and whatever it writes in place, are left meaningless.
void tune(Plan& plan, size_t candidates, const TimingCallback& on_timing = {});

}  // namespace weft::compile
