// Handles to arrays, and the objects that make or run them.
#include <nanobind/ndarray.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <weft/compiled.h>
#include <weft/kernel.h>
#include <weft/random.h>
#include <weft/weights.h>

#include "bind.h"

namespace weft::python {
namespace {

template <class Byte>
using HostBytes = nb::ndarray<Byte, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Arrays = std::vector<Array>;
constexpr nb::call_guard<ArrayCall> kCall;

void bind_handle(nb::module_& module) {
  nb::enum_<DType> dtype(module, "DType");
  for (int i = 0; i <= static_cast<int>(DType::kComplex128); ++i) {
    dtype.value(std::string(name_of(static_cast<DType>(i))).c_str(), static_cast<DType>(i));
  }
  nb::class_<Array>(module, "Handle")
      .def_prop_ro("shape", [](const Array& x) { return x.shape(); })
      .def_prop_ro("ndim", &Array::ndim)
      .def_prop_ro("size", &Array::size)
      .def_prop_ro("dtype", &Array::dtype)
      .def_prop_ro("traced", is_traced)
      .def(
          "read",
          [](const Array& x, DType as, const HostBytes<uint8_t>& into) {
            x.read(as, std::as_writable_bytes(std::span(into.data(), into.size())));
          },
          kCall);
  module.def(
      "upload",
      [](const HostBytes<const uint8_t>& bytes, DType as, const Shape& shape) {
        return Array(std::as_bytes(std::span(bytes.data(), bytes.size())), as, shape);
      },
      kCall);
  module.def("eval", [](const Array& x) { eval({&x, 1}); }, kCall);
  module.def("eval", [](const Arrays& arrays) { eval(arrays); }, kCall);
  module.def("synchronize", synchronize, kCall, "Waits for all the work that has been submitted.");
}

void bind_kernels(nb::module_& module) {
  nb::class_<Trace>(module, "Trace").def("__call__", &Trace::operator(), kCall);
  module.def(
      "trace", [](const ArrayFunction& function, const Arrays& arguments) { return Trace(function, arguments); },
      kCall);
  nb::class_<KernelText>(module, "KernelText")
      .def_ro("name", &KernelText::name)
      .def_ro("workgroups", &KernelText::workgroups)
      .def_ro("wgsl", &KernelText::wgsl)
      .def("__repr__", [](const KernelText& text) {
        return "<" + text.name + " in " + std::to_string(text.workgroups) + " workgroups>";
      });
  module.def("explain", [](const Arrays& arrays) { return explain(arrays); }, kCall);

  using Texts = std::map<std::string, std::string>;
  nb::class_<Kernel>(module, "Kernel")
      .def(
          "__call__",
          [](const Kernel& kernel, const Arrays& inputs, const std::vector<std::pair<Shape, DType>>& kinds,
             int64_t workgroups) {
            std::vector<Kernel::Output> outputs;
            outputs.reserve(kinds.size());
            for (const auto& [shape, dtype] : kinds) outputs.push_back({shape, dtype});
            return kernel(inputs, outputs, workgroups);
          },
          kCall);
  module.def("kernel", [](std::string_view source, const Texts& defines, const Texts& includes) {
    return Kernel(source, {defines, includes});
  });
}

void bind_weights(nb::module_& module) {
  nb::enum_<Activation>(module, "Activation")
      .value("none", Activation::kNone)
      .value("squared_relu", Activation::kSquaredRelu)
      .value("tanh", Activation::kTanh)
      .value("stable_exp", Activation::kStableExp)
      .value("opposite_exp", Activation::kOppositeExp)
      .value("softplus", Activation::kSoftplus)
      .value("sigmoid", Activation::kSigmoid)
      .value("silu", Activation::kSilu);
  nb::class_<Weights>(module, "Weights", "A matrix that stays in its weight format on the GPU.")
      .def_prop_ro("shape", [](const Weights& weights) { return std::pair(weights.rows(), weights.columns()); })
      .def("__repr__", [](const Weights& weights) {
        return "Weights(shape=(" + std::to_string(weights.rows()) + ", " + std::to_string(weights.columns()) + "))";
      });
  module.def(
      "quantize", [](const Array& x, std::string_view format) { return quantize(x, weight_format(format)); }, kCall);
  module.def("quantize", [](const Array& x, const std::vector<float>& book) { return quantize(x, book); }, kCall);
  module.def("dequantize", dequantize, kCall);
  module.def("quantized_matmul", quantized_matmul, kCall);
  module.def(
      "take_rows",
      [](const Weights& weights, const Array& ids, bool clip) {
        return take(weights, ids, clip ? Bounds::kClip : Bounds::kRaise);
      },
      kCall);
  module.def(
      "weight_formats",
      [] {
        std::vector<std::string_view> names;
        for (const WeightFormat& format : weight_formats()) names.push_back(format.name);
        return names;
      },
      "The names that `quantize` takes.");
}

}  // namespace

void bind_arrays(nb::module_& module) {
  bind_handle(module);
  bind_kernels(module);
  bind_weights(module);
  nb::class_<Generator>(module, "Generator")
      .def(nb::init<uint64_t>())
      .def("bits", &Generator::bits, kCall)
      .def("uniform", &Generator::uniform, kCall)
      .def("normal", &Generator::normal, kCall)
      .def("integers", &Generator::integers, kCall)
      .def("permutation", &Generator::permutation, kCall);
}

}  // namespace weft::python
