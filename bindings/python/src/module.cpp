// The module itself: exceptions and devices.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <weft/device.h>
#include <weft/error.h>

#include "bind.h"

namespace weft::python {
namespace {

void bind_errors(nb::module_& module) {
  // Later ones are tried first. Each is also the built-in exception that NumPy raises in its place.
  const nb::exception<Error> error(module, "Error", PyExc_Exception);
  const auto also = [&](PyObject* builtin) { return nb::make_tuple(error, nb::handle(builtin)); };
  const nb::exception<DeviceError> device(module, "DeviceError", also(PyExc_RuntimeError));
  const nb::exception<ShapeError> shape(module, "ShapeError", also(PyExc_ValueError));
  const nb::exception<TypeError> type(module, "DTypeError", also(PyExc_TypeError));
  const nb::exception<IndexError> index(module, "BoundsError", also(PyExc_IndexError));
}

void bind_devices(nb::module_& module) {
  nb::class_<DeviceInfo>(module, "DeviceInfo")
      .def_ro("name", &DeviceInfo::name)
      .def_ro("backend", &DeviceInfo::backend)
      .def_ro("driver", &DeviceInfo::driver)
      .def_ro("kind", &DeviceInfo::kind)
      .def_ro("features", &DeviceInfo::features)
      .def_ro("max_binding_bytes", &DeviceInfo::max_binding_bytes)
      .def_ro("memory_bytes", &DeviceInfo::memory_bytes)
      .def("__repr__", [](const DeviceInfo& device) { return "<" + device.name + " on " + device.backend + ">"; });
  const nb::call_guard<nb::gil_scoped_release> released;
  module.def("list_devices", list_devices, released, "Every adapter, best first.");
  module.def("use_device", use_device, released, "Opens the adapter with this index, or with this text in its name.");
  module.def("current_device", current_device, released, "The adapter in use, which is opened if need be.");
  module.def("peak_gpu_bytes", peak_gpu_bytes, released, "The most memory that weft's buffers have held at once.");
}

}  // namespace
}  // namespace weft::python

NB_MODULE(_core, module) {
  using namespace weft::python;
  nb::set_leak_warnings(false);  // Arrays in globals and in daemon threads outlive the module.
  module.attr("version") = WEFT_VERSION;
  bind_errors(module);
  bind_devices(module);
  bind_arrays(module);
  bind_operations(module);
  bind_models(module);
}
