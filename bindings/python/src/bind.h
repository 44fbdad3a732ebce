// What the parts of the module `weft._core` share.
#pragma once

#include <nanobind/nanobind.h>

#include <mutex>

namespace weft::python {

namespace nb = nanobind;

/// Gives up the GIL, and takes the lock that lets Python's threads share lazy arrays.
class ArrayCall {
  static inline std::recursive_mutex mutex;  // A traced function calls back in.
  nb::gil_scoped_release release_;
  std::scoped_lock<std::recursive_mutex> lock_{mutex};
};

void bind_arrays(nb::module_& module);
void bind_operations(nb::module_& module);
void bind_models(nb::module_& module);

}  // namespace weft::python
