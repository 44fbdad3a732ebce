// What the files that list variants share.
#pragma once

#include <cmath>
#include <functional>

#include "kernels/variants.h"

namespace weft::kernels {

/// About how many workgroups keep this device busy: a power of two near its cores, or else a guess by its kind.
[[nodiscard]] int64_t full_grid();

/// The cost of having too few workgroups for the device.
[[nodiscard]] double idle_cost(int64_t workgroups);

/// How much longer the busiest core works than the average one, in doublings. 0 if the cores are not known.
[[nodiscard]] double imbalance(int64_t workgroups);

/// Whether the device is a CPU, where short code and few threads pay.
[[nodiscard]] bool on_software();

/// How far apart two sizes are, in doublings.
[[nodiscard]] inline double doublings(double a, double b) { return std::abs(std::log2(a / b)); }

/// Lists a problem's variants once, and keeps the cheapest, in order. Throws DeviceError if there is none.
[[nodiscard]] VariantsPtr search(const std::string& problem, double operations,
                                 const std::function<void(std::vector<Variant>&)>& list);

}  // namespace weft::kernels
