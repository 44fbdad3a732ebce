#include "compile/kernel.h"

#include <fmt/format.h>

#include <algorithm>

#include "compile/wgsl_ops.h"
#include "kernels/packing.h"

namespace weft::compile {
namespace {

/// Where the constants start in wgsl/parts/kernel.wgsl's Parameters.
constexpr size_t kFirstConstant = 4;

constexpr int64_t kMostElementsForSharedShader = int64_t{1} << 20;
/// Sizes leave the other words to the graph's constants.
constexpr size_t kMostSizes = 9;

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

void KernelBuilder::share_between_sizes(const graph::Node& largest) {
  sizes_are_data_ = largest.known != graph::Known::kAtRun && largest.size() <= kMostElementsForSharedShader;
}

std::string KernelBuilder::text(const graph::Index& index) {
  std::string literal = index.text();
  if (!sizes_are_data_) return literal;
  const auto in_word = [](unsigned char c) { return std::isalnum(c) != 0; };
  std::string text;
  for (auto at = literal.begin(); at != literal.end();) {
    const std::string token(at, std::max(std::find_if_not(at, literal.end(), in_word), at + 1));
    at += std::ssize(token);
    // Numbers up to 4 are those of quads and lanes.
    const uint32_t number = std::isdigit(token[0]) != 0 ? std::stoul(token) : 0;
    const bool has_room = constants_.size() < kMostSizes || std::ranges::count(constants_, number) > 0;
    text += number > 4 && has_room ? constant_word(number) : token;
  }
  return text;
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
