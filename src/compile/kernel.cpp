#include "compile/kernel.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "compile/storage.h"
#include "compile/wgsl_ops.h"
#include "kernels/packing.h"

namespace weft::compile {
namespace {

std::string word_at(size_t index) {
  if (index >= kMostConstants) return fmt::format("spilled[{}]", index - kMostConstants);
  return fmt::format("parameters.{}.{}", "abc"[index / 4], "xyzw"[index % 4]);
}

std::string element_type(DType dtype, int width) {
  if (size_of(dtype) < 4) return size_of(dtype) == 1 ? "u32" : "vec2u";
  const std::string_view scalar = value_type(dtype);
  return width == 1 || size_of(dtype) > 4 ? std::string(scalar) : fmt::format("vec4<{}>", scalar);
}

void append_parts(const Kernel& map, std::vector<Kernel>& kernels) {
  for (int64_t done = 0; done < map.size; done += map.part_steps) {
    Kernel& own = kernels.emplace_back(map);
    own.size = std::min(map.part_steps, map.size - done);
    own.variants = kernels::map_variants(own.size);
    for (Binding& binding : own.bindings) binding.part = binding.node->size() > 1 ? done / map.part_steps : 0;
  }
}

}  // namespace

void ConstantUse::write(uint64_t value, std::span<uint32_t> words) const {
  if (!word) return;
  words[*word] = value;
  if (wide) words[*word + 1] = value >> 32;
}

std::vector<Kernel> spell_out_parts(std::vector<Kernel> kernels) {
  std::vector<Kernel> spelled;
  for (Kernel& kernel : kernels) {
    if (kernel.part_steps == 0)
      spelled.push_back(std::move(kernel));
    else
      append_parts(kernel, spelled);
  }
  return spelled;
}

void KernelBuilder::take_parts_in_turn(const graph::Node& root, int width) {
  if (is_split(&root)) kernel_.part_steps = part_bytes(root.bytes()) / (width * size_of(root.dtype));
}

bool KernelBuilder::is_split(const graph::Node* node) const {
  return kernel_.part_steps == 0 && count_parts(buffer_owner(node)->bytes()) > 1;
}

std::string KernelBuilder::declare(bool writable, const std::string& name, const std::string& element) {
  bindings_ += fmt::format("@group(0) @binding({}) var<storage, {}> {}: array<{}>;\n", kernel_.slots.writable.size(),
                           writable ? "read_write" : "read", name, element);
  kernel_.slots.writable.push_back(writable);
  return name;
}

std::string KernelBuilder::bind(const graph::Node* node, bool writable, const std::string& element) {
  node = buffer_owner(node);
  if (is_split(node)) {
    fail<DeviceError>("this operation needs an array of {} MiB in one binding, and {} has only {} MiB in each",
                      node->bytes() >> 20, gpu::capabilities().info.name, gpu::capabilities().max_binding_bytes >> 20);
  }
  use_type(node->dtype);
  std::string& name = names_[{node, element}];
  if (name.empty()) {
    name = declare(writable, fmt::format("buffer{}", kernel_.bindings.size()), element);
    kernel_.bindings.push_back({node});
  }
  return name;
}

std::string KernelBuilder::bind_parts(const graph::Node* node, bool writable, int width) {
  node = buffer_owner(node);
  use_type(node->dtype);
  const std::string element = element_type(node->dtype, width);
  std::string& name = names_[{node, element}];
  if (!name.empty()) return name;
  name = fmt::format("parts{}", kernel_.bindings.size());
  const int64_t each = part_bytes(node->bytes()) / (size_of(node->dtype) * (size_of(node->dtype) > 4 ? 1 : width));
  std::string reads, writes;
  for (size_t part = 0; std::cmp_less(part, count_parts(node->bytes())); ++part) {
    const std::string buffer = declare(writable, fmt::format("{}_{}", name, part), element);
    kernel_.bindings.push_back({node, part});
    const std::string label = part == 0 ? "default" : fmt::format("case {}u", part);
    reads += fmt::format("{} {{ return {}[i % {}u]; }}\n", label, buffer, each);
    writes += fmt::format("{} {{ {}[i % {}u] = value; }}\n", label, buffer, each);
  }
  const std::string choice = fmt::format("switch (i / {}u)", each);
  define(fmt::format("fn {}_read(i: u32) -> {} {{\n{} {{\n{}}}\n}}\n", name, element, choice, reads));
  if (writable)
    define(fmt::format("fn {}_write(i: u32, value: {}) {{\n{} {{\n{}}}\n}}\n", name, element, choice, writes));
  return name;
}

std::string KernelBuilder::read(const graph::Node* node) { return bind(node, false, element_type(node->dtype, 4)); }

std::string KernelBuilder::write(const graph::Node* node, int width) {
  return bind(node, true, element_type(node->dtype, width));
}

std::string KernelBuilder::read_at(const graph::Node* node, const std::string& index) {
  if (is_split(node)) return fmt::format("{}_read({})", bind_parts(node, false, 4), index);
  return fmt::format("{}[{}]", read(node), index);
}

std::string KernelBuilder::write_at(const graph::Node* node, int width, const std::string& index,
                                    const std::string& value) {
  if (is_split(node)) return fmt::format("{}_write({}, {});", bind_parts(node, true, width), index, value);
  return fmt::format("{}[{}] = {};", write(node, width), index, value);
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

bool KernelBuilder::has_room(size_t words) const {
  return sizes_are_data_ || kernel_.words.size() + words <= kMostConstants;
}

std::string KernelBuilder::argument(uint32_t word) {
  if (!has_room(1)) return fmt::format("({}u | parameters.zero)", word);
  kernel_.words.push_back(word);
  return word_at(kernel_.words.size() - 1);
}

std::string KernelBuilder::constant(uint64_t bits, DType dtype) {
  if (is_complex(dtype)) return fmt::format("{}({}(parameters.zero))", value_type(dtype), value_type(real_type(dtype)));
  const bool wide = size_of(dtype) == 8;
  std::vector<ConstantUse>& uses = kernel_.constants;
  auto use = std::ranges::find_if(uses, [&](const auto& other) { return other.bits == bits && other.wide == wide; });
  if (use == uses.end()) {
    use = uses.insert(use, {bits, wide});
    if (const size_t count = wide ? 2 : 1; has_room(count)) {
      use->word = kernel_.words.size();
      kernel_.words.resize(kernel_.words.size() + count);
      use->write(bits, kernel_.words);
    }
  }
  const auto word = [&](size_t i) {
    return use->word ? word_at(*use->word + i) : fmt::format("({}u | parameters.zero)", bits >> 32 * i & UINT32_MAX);
  };
  const std::string words = wide ? fmt::format("vec2u({}, {})", word(0), word(1)) : word(0);
  return dtype == DType::kBool ? words + " != 0u" : fmt::format("{}({})", from_words(dtype), words);
}

void KernelBuilder::share_between_sizes(const graph::Node& root) {
  sizes_are_data_ = root.known != graph::Known::kAtRun;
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
    if (number > 4 && !sizes_.contains(number)) sizes_[number] = argument(number);
    text += number > 4 ? sizes_[number] : token;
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

bool KernelBuilder::fits() const {
  const int spills = kernel_.words.size() > kMostConstants ? 1 : 0;
  return std::ssize(kernel_.bindings) + spills <= gpu::capabilities().max_bindings;
}

Kernel KernelBuilder::finish(kernels::VariantsPtr variants, int64_t size) && {
  if (kernel_.words.size() > kMostConstants) declare(false, "spilled", "u32");
  values.texts.insert({{"bindings", std::move(bindings_)}, {"functions", std::move(functions_)}});
  kernel_.variants = std::move(variants);
  kernel_.slots.values = std::move(values);
  kernel_.size = size;
  return std::move(kernel_);
}

}  // namespace weft::compile
