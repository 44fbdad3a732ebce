#include "compile/kernel.h"

#include <fmt/format.h>

#include <algorithm>

#include "compile/wgsl_ops.h"
#include "kernels/packing.h"

namespace weft::compile {
namespace {

/// Where the constants start in wgsl/parts/kernel.wgsl's Parameters.
constexpr size_t kFirstConstant = 4;

std::string parameter(size_t index) { return fmt::format("parameters.{}.{}", "abc"[index / 4], "xyzw"[index % 4]); }

std::string element_type(DType dtype, int width) {
  if (size_of(dtype) < 4) return size_of(dtype) == 1 ? "u32" : "vec2u";
  const std::string_view scalar = value_type(dtype);
  return width == 1 || size_of(dtype) > 4 ? std::string(scalar) : fmt::format("vec4<{}>", scalar);
}

}  // namespace

std::string KernelBuilder::bind(const graph::Node* node, bool writable, const std::string& element) {
  node = buffer_owner(node);
  use_type(node->dtype);
  std::string& name = names_[{node, element}];
  if (name.empty()) {
    name = fmt::format("buffer{}", kernel_.buffers.size());
    bindings_ += fmt::format("@group(0) @binding({}) var<storage, {}> {}: array<{}>;\n", kernel_.buffers.size(),
                             writable ? "read_write" : "read", name, element);
    kernel_.buffers.push_back(node);
    kernel_.slots.writable.push_back(writable);
  }
  return name;
}

std::string KernelBuilder::read(const graph::Node* node) { return bind(node, false, element_type(node->dtype, 4)); }

std::string KernelBuilder::write(const graph::Node* node, int width) {
  return bind(node, true, element_type(node->dtype, width));
}

std::string KernelBuilder::read_raw(const graph::Node* node) { return bind(node, false, "vec4<u32>"); }

std::string KernelBuilder::decoder(const graph::Node& decode) {
  std::string& name = decoders_[decode.input(0)];
  if (name.empty()) {
    name = fmt::format("table{}", decoders_.size());
    values.lists["decoded"].push_back(
        kernels::weight_values(decode.as<graph::Decode>().packing, name, read_raw(decode.input(0))));
  }
  return name;
}

std::string KernelBuilder::argument(uint32_t word) {
  if (constants_.size() == kMostConstants) return fmt::format("({}u | parameters.zero)", word);
  constants_.push_back(word);
  return parameter(constants_.size() - 1);
}

std::string KernelBuilder::constant_word(uint32_t bits) {
  const size_t index = std::ranges::find(constants_, bits) - constants_.begin();
  return index < constants_.size() ? parameter(index) : argument(bits);
}

std::string KernelBuilder::constant(uint64_t bits, DType dtype) {
  if (is_complex(dtype)) return fmt::format("{}({})", value_type(dtype), constant(0, real_type(dtype)));
  std::string words = constant_word(bits);
  if (size_of(dtype) == 8) words = fmt::format("vec2u({}, {})", words, constant_word(bits >> 32));
  return dtype == DType::kBool ? words + " != 0u" : fmt::format("{}({})", from_words(dtype), words);
}

void KernelBuilder::use_type(DType dtype) {
  if (real_type(dtype) == DType::kFloat64) values.texts["doubles"] = true;
}

void KernelBuilder::include_math(std::string_view library, DType dtype) {
  if (library == "elementary") include_math("float", dtype);
  if (library == "elementary" || (library == "long" && dtype == DType::kInt64)) include_math("long", DType::kUint64);
  if (libraries_.emplace(library, type_suffix(dtype)).second)
    values.lists["math"].push_back(math_values(library, dtype));
}

bool KernelBuilder::fits() const { return std::ssize(kernel_.buffers) <= gpu::capabilities().max_bindings; }

Kernel KernelBuilder::finish(kernels::VariantsPtr variants, int64_t size) && {
  values.texts.insert({{"bindings", std::move(bindings_)}, {"functions", std::move(functions_)}});
  kernel_.variants = std::move(variants);
  kernel_.slots.values = std::move(values);
  kernel_.parameters[0] = size;
  std::ranges::copy(constants_, kernel_.parameters.begin() + kFirstConstant);
  return std::move(kernel_);
}

}  // namespace weft::compile
