// The array functions, with positional arguments. src/arrays.ts gives them options and defaults.
#include <weft/compiled.h>
#include <weft/kernel.h>
#include <weft/ops.h>
#include <weft/random.h>
#include <weft/weights.h>

#include <unordered_map>

#include "base/fail.h"
#include "calls.h"

namespace weft::web {
namespace {

/// What JavaScript holds, by number.
using Object = std::variant<Array, Weights, Kernel, Generator>;
std::unordered_map<int64_t, Object> objects;

json keep(Object object) {
  static int64_t latest = 0;
  objects.emplace(++latest, std::move(object));
  return {{"handle", latest}};
}

template <class T>
T& held(const json& reference, std::string_view what) {
  const auto found = reference.is_object() ? objects.find(reference.value("handle", int64_t{0})) : objects.end();
  if (found == objects.end() || !std::holds_alternative<T>(found->second))
    fail<TypeError>("an argument is not {}", what);
  return std::get<T>(found->second);
}

template <class T>
struct As {};

template <class T>
T from_js(const json& value, As<T>) {
  if (std::integral<T> && !std::same_as<T, bool> && !value.is_number_integer())
    fail<TypeError>("{} is not a whole number", value.dump());
  return value.get<T>();
}
Array from_js(const json& value, As<Array>) { return held<Array>(value, "an array"); }
Weights from_js(const json& value, As<Weights>) { return held<Weights>(value, "a matrix of weights"); }
std::string_view from_js(const json& value, As<std::string_view>) { return value.get_ref<const std::string&>(); }
Bounds from_js(const json& /*absent*/, As<Bounds>) { return Bounds::kClip; }

DType from_js(const json& value, As<DType>) {
  for (int i = 0; i <= static_cast<int>(DType::kFloat32); ++i) {
    if (value == name_of(static_cast<DType>(i))) return static_cast<DType>(i);
  }
  fail<TypeError>("{} is not a type of element", value.dump());
}

Activation from_js(const json& value, As<Activation>) {
  constexpr std::string_view kNames[] = {"none",         "squared_relu", "tanh",    "stable_exp",
                                         "opposite_exp", "softplus",     "sigmoid", "silu"};
  const auto* found = std::ranges::find(kNames, value.get<std::string>());
  if (found == std::end(kNames)) fail("{} is not an activation", value.dump());
  return static_cast<Activation>(found - kNames);
}

/// What JSON has no number for comes as {"float": its spelling}.
Scalar from_js(const json& value, As<Scalar>) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_integer()) return value.get<int64_t>();
  return value.contains("float") ? std::stod(value["float"].get<std::string>()) : value.get<double>();
}

Operand from_js(const json& value, As<Operand>) {
  return value.contains("handle") ? Operand(from_js(value, As<Array>())) : Operand(from_js(value, As<Scalar>()));
}

template <class T>
std::vector<T> from_js(const json& list, As<std::vector<T>>) {
  std::vector<T> values;
  for (const json& value : list.get_ref<const json::array_t&>()) values.push_back(from_js(value, As<T>()));
  return values;
}

template <class T>
std::optional<T> from_js(const json& value, As<std::optional<T>>) {
  return value.is_null() ? std::nullopt : std::optional(from_js(value, As<T>()));
}

Axes from_js(const json& value, As<Axes>) {
  return {from_js(value.at(0), As<std::optional<std::vector<int>>>()), value.at(1)};
}

json to_js(const Array& x) {
  json description = keep(x);
  description.update({{"shape", x.shape()}, {"dtype", name_of(x.dtype())}});
  return description;
}

json to_js(const Weights& weights) {
  json description = keep(weights);
  description["shape"] = {weights.rows(), weights.columns()};
  return description;
}

json to_js(const std::vector<Array>& arrays) {
  json list = json::array();
  for (const Array& x : arrays) list.push_back(to_js(x));
  return list;
}

json to_js(const std::pair<Array, Array>& pair) { return to_js(std::vector{pair.first, pair.second}); }
json to_js(json value) { return value; }

template <class Result, class... Arguments>
Call call_of(Result (*function)(Arguments...)) {
  return [function](const json& list) {
    return [&]<size_t... I>(std::index_sequence<I...>) {
      static const json kAbsent;
      return to_js(function(from_js(I < list.size() ? list[I] : kAbsent, As<std::decay_t<Arguments>>())...));
    }(std::index_sequence_for<Arguments...>());
  };
}

template <class... Arguments>
void add_all(Calls& calls, std::initializer_list<std::pair<const char*, Array (*)(Arguments...)>> functions) {
  for (const auto& [name, function] : functions) calls[name] = call_of(function);
}

Array add(const Operand& a, const Operand& b) { return a + b; }
Array subtract(const Operand& a, const Operand& b) { return a - b; }
Array multiply(const Operand& a, const Operand& b) { return a * b; }
Array divide(const Operand& a, const Operand& b) { return a / b; }
Array negative(const Array& x) { return -x; }

Array upload(DType dtype, Shape shape) { return {bytes_in, dtype, std::move(shape)}; }

json read(const Array& x) {
  bytes_out.resize(x.size() * size_of(x.dtype()));
  x.read(x.dtype(), bytes_out);
  return {};
}

Array sliced(const Array& x, int axis, std::optional<int64_t> start, std::optional<int64_t> stop, int64_t step) {
  std::vector<Key> keys(Axes(axis).of(x)[0], Slice());
  keys.emplace_back(Slice{start, stop, step});
  return subscript(x, keys);
}

Weights quantized(const Array& matrix, std::string_view format) { return quantize(matrix, weight_format(format)); }

json evaluate(const std::vector<Array>& arrays) {
  eval(arrays);
  return {};
}

json explained(const std::vector<Array>& arrays) {
  json kernels = json::array();
  for (const auto& [name, workgroups, wgsl] : explain(arrays))
    kernels.push_back({{"name", name}, {"workgroups", workgroups}, {"wgsl", wgsl}});
  return kernels;
}

using Texts = std::map<std::string, std::string>;

json new_kernel(std::string_view source, Texts defines, Texts includes) {
  return keep(Kernel(source, {std::move(defines), std::move(includes)}));
}

std::vector<Array> run_kernel(const json& kernel, const std::vector<Array>& inputs, const std::vector<Shape>& shapes,
                              const std::vector<DType>& dtypes, int64_t workgroups) {
  std::vector<Kernel::Output> outputs;
  for (size_t i = 0; i < shapes.size(); ++i) outputs.push_back({shapes[i], dtypes.at(i)});
  return held<Kernel>(kernel, "a kernel")(inputs, outputs, workgroups);
}

json new_generator(uint64_t seed) { return keep(Generator(seed)); }
Generator& generator(const json& reference) { return held<Generator>(reference, "a generator"); }
Array uniform(const json& from, const Shape& shape, DType dtype) { return generator(from).uniform(shape, dtype); }
Array normal(const json& from, const Shape& shape, DType dtype) { return generator(from).normal(shape, dtype); }
Array integers(const json& from, int64_t low, int64_t high, const Shape& shape, DType dtype) {
  return generator(from).integers(low, high, shape, dtype);
}

json release(int64_t handle) { return objects.erase(handle); }

}  // namespace

void add_array_calls(Calls& calls) {
  // clang-format off
  add_all<const Array&>(calls, {
      {"negative", negative}, {"abs", abs}, {"sign", sign}, {"square", square}, {"reciprocal", reciprocal},
      {"floor", floor}, {"ceil", ceil}, {"trunc", trunc}, {"round", round}, {"sqrt", sqrt}, {"rsqrt", rsqrt},
      {"exp", exp}, {"expm1", expm1}, {"log", log}, {"log1p", log1p}, {"log2", log2}, {"log10", log10}, {"sin", sin},
      {"cos", cos}, {"tan", tan}, {"asin", asin}, {"acos", acos}, {"atan", atan}, {"sinh", sinh}, {"cosh", cosh},
      {"tanh", tanh}, {"asinh", asinh}, {"acosh", acosh}, {"atanh", atanh}, {"isnan", isnan}, {"isinf", isinf},
      {"isfinite", isfinite}, {"signbit", signbit}, {"logicalNot", logical_not}, {"bitwiseInvert", bitwise_invert},
      {"matrixTranspose", matrix_transpose}});
  add_all<const Operand&, const Operand&>(calls, {
      {"add", add}, {"subtract", subtract}, {"multiply", multiply}, {"divide", divide}, {"floorDivide", floor_divide},
      {"remainder", remainder}, {"pow", pow}, {"maximum", maximum}, {"minimum", minimum}, {"copysign", copysign},
      {"nextafter", nextafter}, {"hypot", hypot}, {"logaddexp", logaddexp}, {"atan2", atan2}, {"equal", equal},
      {"notEqual", not_equal}, {"less", less}, {"lessEqual", less_equal}, {"greater", greater},
      {"greaterEqual", greater_equal}, {"logicalAnd", logical_and}, {"logicalOr", logical_or},
      {"logicalXor", logical_xor}, {"bitwiseAnd", bitwise_and}, {"bitwiseOr", bitwise_or}, {"bitwiseXor", bitwise_xor},
      {"bitwiseLeftShift", bitwise_left_shift}, {"bitwiseRightShift", bitwise_right_shift}});
  add_all<const Array&, const Axes&>(calls, {
      {"sum", sum}, {"prod", prod}, {"mean", mean}, {"all", all}, {"any", any}, {"countNonzero", count_nonzero},
      {"max", max}, {"min", min}, {"argmax", argmax}, {"argmin", argmin}, {"flip", flip}, {"squeeze", squeeze},
      {"softmax", softmax}});
  add_all<Scalar, Scalar, Scalar, DType>(calls, {{"arange", arange}});
  add_all<const Array&, int64_t, int>(calls, {{"repeat", repeat}, {"roll", roll}});
  add_all<const Array&, const Array&, int, Bounds>(calls, {{"take", take}, {"takeAlongAxis", take_along_axis}});
  add_all<const Weights&, const Array&, Bounds>(calls, {{"takeRows", take}});
  calls.insert({
      {"upload", call_of(upload)}, {"read", call_of(read)}, {"release", call_of(release)},
      {"evaluate", call_of(evaluate)}, {"explain", call_of(explained)},
      {"full", call_of(full)}, {"linspace", call_of(linspace)}, {"eye", call_of(eye)}, {"tril", call_of(tril)},
      {"triu", call_of(triu)}, {"astype", call_of(astype)}, {"where", call_of(where)}, {"clip", call_of(clip)},
      {"reshape", call_of(reshape)}, {"broadcastTo", call_of(broadcast_to)}, {"permuteDims", call_of(permute_dims)},
      {"expandDims", call_of(expand_dims)}, {"slice", call_of(sliced)}, {"concat", call_of(concat)},
      {"stack", call_of(stack)}, {"tile", call_of(tile)}, {"nonzero", call_of(nonzero)},
      {"variance", call_of(var)}, {"std", call_of(stddev)}, {"cumulativeSum", call_of(cumulative_sum)},
      {"cumulativeProd", call_of(cumulative_prod)}, {"sort", call_of(sort)}, {"argsort", call_of(argsort)},
      {"topk", call_of(topk)}, {"matmul", call_of(matmul)}, {"einsum", call_of(einsum)}, {"kron", call_of(kron)},
      {"quantize", call_of(quantized)}, {"dequantize", call_of(dequantize)},
      {"quantizedMatmul", call_of(quantized_matmul)},
      {"newKernel", call_of(new_kernel)}, {"runKernel", call_of(run_kernel)},
      {"newGenerator", call_of(new_generator)}, {"uniform", call_of(uniform)}, {"normal", call_of(normal)},
      {"integers", call_of(integers)}});
  // clang-format on
}

}  // namespace weft::web
