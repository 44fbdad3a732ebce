// The functions of <weft/ops.h>, with positional arguments. The package gives them keywords and defaults.
#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>
#include <weft/ops.h>

#include "bind.h"

namespace weft::python {
namespace {

/// How Python passes a T. Most types pass as they are.
template <class T>
struct Passed {
  using Type = T;
  static T convert(T value) { return value; }
};

template <class T, class... Alternatives>
struct PassedAsAnyOf {
  using Type = std::variant<Alternatives...>;
  static T convert(const Type& value) {
    return std::visit([](const auto& alternative) { return T(alternative); }, value);
  }
};

template <>
struct Passed<Scalar> : PassedAsAnyOf<Scalar, bool, int64_t, uint64_t, double, std::complex<double>> {};
template <>
struct Passed<Operand> : PassedAsAnyOf<Operand, Array, bool, int64_t, uint64_t, double, std::complex<double>> {};

template <>
struct Passed<std::optional<Operand>> {
  using Type = std::optional<Passed<Operand>::Type>;
  static std::optional<Operand> convert(const Type& value) {
    return value ? std::optional(Passed<Operand>::convert(*value)) : std::nullopt;
  }
};

template <>
struct Passed<Axes> {
  using Type = std::pair<std::optional<std::vector<int>>, bool>;
  static Axes convert(const Type& value) { return {value.first, value.second}; }
};

template <class Result, class... Arguments, class... Extras>
void bind(nb::module_& module, const char* name, Result (*function)(Arguments...), const Extras&... extras) {
  module.def(
      name,
      [function](const typename Passed<std::decay_t<Arguments>>::Type&... arguments) {
        return function(Passed<std::decay_t<Arguments>>::convert(arguments)...);
      },
      extras..., nb::call_guard<ArrayCall>());
}

template <class... Arguments>
void bind_all(nb::module_& module, std::initializer_list<std::pair<const char*, Array (*)(Arguments...)>> functions) {
  for (const auto& [name, function] : functions) bind(module, name, function);
}

Array add(const Operand& a, const Operand& b) { return a + b; }
Array subtract(const Operand& a, const Operand& b) { return a - b; }
Array multiply(const Operand& a, const Operand& b) { return a * b; }
Array divide(const Operand& a, const Operand& b) { return a / b; }
Array negative(const Array& x) { return -x; }

void bind_argument_types(nb::module_& module) {
  nb::enum_<Bounds>(module, "Bounds").value("RAISE", Bounds::kRaise).value("CLIP", Bounds::kClip);
  nb::enum_<Side>(module, "Side").value("LEFT", Side::kLeft).value("RIGHT", Side::kRight);
  nb::class_<Slice>(module, "Slice")
      .def(nb::init<std::optional<int64_t>, std::optional<int64_t>, int64_t>(), nb::arg("start").none(),
           nb::arg("stop").none(), nb::arg("step"));
  nb::class_<NewAxis>(module, "NewAxis").def(nb::init());
  nb::class_<Ellipsis>(module, "OtherAxes").def(nb::init());
  nb::class_<Unique>(module, "Unique")
      .def_ro("values", &Unique::values)
      .def_ro("indices", &Unique::indices)
      .def_ro("inverse_indices", &Unique::inverse_indices)
      .def_ro("counts", &Unique::counts);
}

}  // namespace

void bind_operations(nb::module_& module) {
  bind_argument_types(module);
  bind_all<const Array&>(module, {{"negative", negative},
                                  {"abs", abs},
                                  {"sign", sign},
                                  {"square", square},
                                  {"reciprocal", reciprocal},
                                  {"floor", floor},
                                  {"ceil", ceil},
                                  {"trunc", trunc},
                                  {"round", round},
                                  {"sqrt", sqrt},
                                  {"rsqrt", rsqrt},
                                  {"exp", exp},
                                  {"expm1", expm1},
                                  {"log", log},
                                  {"log1p", log1p},
                                  {"log2", log2},
                                  {"log10", log10},
                                  {"sin", sin},
                                  {"cos", cos},
                                  {"tan", tan},
                                  {"asin", asin},
                                  {"acos", acos},
                                  {"atan", atan},
                                  {"sinh", sinh},
                                  {"cosh", cosh},
                                  {"tanh", tanh},
                                  {"asinh", asinh},
                                  {"acosh", acosh},
                                  {"atanh", atanh},
                                  {"real", real},
                                  {"imag", imag},
                                  {"conj", conj},
                                  {"isnan", isnan},
                                  {"isinf", isinf},
                                  {"isfinite", isfinite},
                                  {"signbit", signbit},
                                  {"logical_not", logical_not},
                                  {"bitwise_invert", bitwise_invert}});
  bind_all<const Operand&, const Operand&>(module, {{"add", add},
                                                    {"subtract", subtract},
                                                    {"multiply", multiply},
                                                    {"divide", divide},
                                                    {"floor_divide", floor_divide},
                                                    {"remainder", remainder},
                                                    {"pow", pow},
                                                    {"maximum", maximum},
                                                    {"minimum", minimum},
                                                    {"copysign", copysign},
                                                    {"nextafter", nextafter},
                                                    {"hypot", hypot},
                                                    {"logaddexp", logaddexp},
                                                    {"atan2", atan2},
                                                    {"equal", equal},
                                                    {"not_equal", not_equal},
                                                    {"less", less},
                                                    {"less_equal", less_equal},
                                                    {"greater", greater},
                                                    {"greater_equal", greater_equal},
                                                    {"logical_and", logical_and},
                                                    {"logical_or", logical_or},
                                                    {"logical_xor", logical_xor},
                                                    {"bitwise_and", bitwise_and},
                                                    {"bitwise_or", bitwise_or},
                                                    {"bitwise_xor", bitwise_xor},
                                                    {"bitwise_left_shift", bitwise_left_shift},
                                                    {"bitwise_right_shift", bitwise_right_shift}});
  bind_all<const Array&, const Axes&>(module, {{"sum", sum},
                                               {"prod", prod},
                                               {"mean", mean},
                                               {"all", all},
                                               {"any", any},
                                               {"count_nonzero", count_nonzero},
                                               {"max", max},
                                               {"min", min},
                                               {"argmax", argmax},
                                               {"argmin", argmin},
                                               {"softmax", softmax},
                                               {"flip", flip},
                                               {"squeeze", squeeze}});
  bind_all<Scalar, Scalar, Scalar, DType>(module, {{"arange", arange}});
  bind_all<const Array&, int64_t, int>(module, {{"repeat", repeat}});
  bind_all<const Array&, const Array&, int>(module, {{"repeat", repeat}});
  bind(module, "clip", clip, nb::arg("x"), nb::arg("low").none(), nb::arg("high").none());
  bind(module, "astype", astype);
  bind(module, "where", where);
  bind(module, "result_type", result_type);
  bind(module, "promote", promote);
  bind(module, "full", full);
  bind(module, "linspace", linspace);
  bind(module, "eye", eye);
  bind(module, "tril", tril);
  bind(module, "triu", triu);
  bind(module, "reshape", reshape);
  bind(module, "broadcast_shapes", broadcast_shapes);
  bind(module, "broadcast_to", broadcast_to);
  bind(module, "permute_dims", permute_dims);
  bind(module, "moveaxis", moveaxis);
  bind(module, "matrix_transpose", matrix_transpose);
  bind(module, "expand_dims", expand_dims);
  bind(module, "roll", roll);
  bind(module, "concat", concat);
  bind(module, "stack", stack);
  bind(module, "unstack", unstack);
  bind(module, "tile", tile);
  bind(module, "take", take);
  bind(module, "take_along_axis", take_along_axis);
  bind(module, "nonzero", nonzero);
  bind(module, "subscript", subscript);
  bind(module, "assign", assign);
  bind(module, "var", var);
  bind(module, "stddev", stddev);
  bind(module, "cumulative_sum", cumulative_sum);
  bind(module, "cumulative_prod", cumulative_prod);
  bind(module, "diff", diff);
  bind(module, "argsort", argsort);
  bind(module, "sort", sort);
  bind(module, "topk", topk);
  bind(module, "searchsorted", searchsorted);
  bind(module, "isin", isin);
  bind(module, "matmul", matmul);
  bind(module, "tensordot", tensordot);
  bind(module, "vecdot", vecdot);
  bind(module, "einsum", einsum);
  bind(module, "kron", kron);
  bind(module, "unique", unique);
}

}  // namespace weft::python
