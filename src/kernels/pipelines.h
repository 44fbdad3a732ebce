// The variant cache: each distinct shader is compiled once in a process.
#pragma once

#include "gpu/device.h"
#include "kernels/variants.h"

namespace weft::kernels {

/// A template's slots and bindings, filled by the compiler.
struct Slots {
  Values values;
  std::vector<bool> writable;
};

[[nodiscard]] std::string wgsl_of(const Variant& variant, const Slots& slots);

/// The pipeline of a variant with these slots. A new one starts compiling on another thread.
[[nodiscard]] gpu::PipelinePtr pipeline(const std::string& name, const Variant& variant, const Slots& slots);

}  // namespace weft::kernels
