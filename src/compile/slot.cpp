#include "compile/slot.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "compile/templates.h"
#include "compile/wgsl_ops.h"
#include "graph/views.h"
#include "kernels/packing.h"

namespace weft::compile {

using namespace graph;

namespace {

/// Every name that a slot makes starts with this, and nothing else in an index has it.
constexpr char kNameMark = 'V';

/// A longer index gets a name, since each view that it passes through may repeat its text.
constexpr size_t kLongestIndex = 400;

/// Four values, as the vector or the words in which they are stored.
std::string packed(DType dtype, const std::vector<std::string>& parts) {
  std::string quad = fmt::format("vec4({})", fmt::join(parts, ", "));
  if (size_of(dtype) == 4) return quad;
  if (size_of(dtype) == 1) return fmt::format("dot(vec4u({}) & vec4u(255u), vec4u(1u, 256u, 65536u, 16777216u))", quad);
  const auto word = [&](const std::string& low, const std::string& high) {
    if (dtype == DType::kFloat16) return fmt::format("pack2x16float(vec2({}, {}))", low, high);
    if (dtype == DType::kBfloat16) {
      return fmt::format("(bitcast<u32>({}) >> 16u) | (bitcast<u32>({}) & 0xffff0000u)", low, high);
    }
    return fmt::format("(u32({}) & 0xffffu) | (u32({}) << 16u)", low, high);
  };
  return fmt::format("vec2({}, {})", word(parts[0], parts[1]), word(parts[2], parts[3]));
}

}  // namespace

std::string Slot::name(const std::string& expression, bool early) {
  std::string& found = names_[expression];
  if (found.empty()) {
    found = kNameMark + std::to_string(names_.size());
    (early ? loads_ : rest_).append("let ").append(found).append(" = ").append(expression).append(";\n");
  }
  return found;
}

std::string Slot::value(const Node* node, const Index& element) {
  if (kernel_.fusion.stored(node)) return load(node, element);
  const std::string text = element.text();
  std::string& found = values_[{node, text}];
  if (found.empty()) {
    const bool shorten = text.size() > kLongestIndex && node->known != Known::kAtRun;
    found = compute(node, shorten ? Index::variable(name(kernel_.text(element)), node->size()) : element);
  }
  return found;
}

std::string Slot::quad(const Node* node, const Index& first) {
  std::array<std::string, 4> parts;
  for (int i = 0; i < 4; ++i) parts[i] = value(node, first + i);
  return fmt::format("vec4({})", fmt::join(parts, ", "));
}

std::string Slot::unpack(DType dtype, const std::string& words, const Index& lane) {
  if (dtype == DType::kFloat16) {
    return name(fmt::format("vec4f(unpack2x16float({0}.x), unpack2x16float({0}.y))", words)) + "[" +
           kernel_.text(lane) + "]";
  }
  const int64_t bits = 8 * size_of(dtype);
  const std::string word = bits == 8 ? words : fmt::format("{}[{}]", words, kernel_.text(lane / 2));
  const std::string field =
      fmt::format("extractBits(bitcast<{}>({}), {}, {}u)", is_integer(dtype) ? value_type(dtype) : "u32", word,
                  kernel_.text(lane % (32 / bits)) + " * " + Index(bits).text(), bits);
  if (dtype == DType::kBfloat16) return name(fmt::format("bitcast<f32>({} << 16u)", field));
  return name(dtype == DType::kBool ? field + " != 0u" : field);
}

std::string Slot::load(const Node* node, const Index& element) {
  const bool early = element.text().find(kNameMark) == std::string::npos;
  if (size_of(node->dtype) > 4) return name(kernel_.read_at(node, kernel_.text(element)), early);
  // Where no whole quad is read, what is known of the sizes' remainders would only tell shaders apart.
  const bool opaque = kernel_.sizes_are_data() && !(element % 4).constant();
  const Index place = opaque ? Index::variable(element.text(), element.highest() + 1) : element;
  const std::string vector = kernel_.read_at(node, kernel_.text(place / 4));
  const Index lane = place % 4;
  if (size_of(node->dtype) < 4) return unpack(node->dtype, name(vector, early), lane);
  return lane.constant() ? name(vector, early) + "." + "xyzw"[*lane.constant()]
                         : name(vector + "[" + kernel_.text(lane) + "]", early);
}

std::string Slot::compute(const Node* node, const Index& element) {
  kernel_.use_type(node->dtype);
  if (overruns_ && element.highest() >= node->size() && node->is<View, Concat, Gather, Decode>() &&
      !is_reshape(*node)) {
    const Index held = Index::variable(fmt::format("min({}, {}u)", element.text(), node->size() - 1), node->size());
    return node->is<View>() ? value(node->input(0), peeled_input_index(*node, held)) : compute(node, held);
  }
  if (node->is<View>()) return value(node->input(0), input_index(*node, element));
  if (node->is<Constant>()) return name(kernel_.constant(node->as<Constant>().bits, node->dtype));
  if (node->is<Iota>()) return name(fmt::format("i32({} | parameters.zero)", kernel_.text(element)));
  if (node->is<Concat>()) return concat(node, element);
  if (node->is<Gather>()) return gather(node, element);
  if (node->is<Decode>()) return decode(node, element);
  if (node->is<Reduce>()) return reduction(node, element);
  if (node->is<Matmul>()) return product(node, element);
  std::vector<std::string> inputs;
  inputs.reserve(node->inputs.size());
  for (const NodePtr& input : node->inputs) inputs.push_back(value(input.get(), element));
  return name(map_expression(kernel_, *node, inputs));
}

// Reads every part that may hold the element, each at its nearest place, and selects.
std::string Slot::concat(const Node* node, const Index& element) {
  const int64_t inner = count_of(std::span(node->shape).subspan(node->as<Concat>().axis));
  const Index place = inner == node->size() ? element : element % inner;
  std::string result;
  int64_t start = 0;
  for (const NodePtr& part : node->inputs) {
    const int64_t length = count_of(std::span(part->shape).subspan(node->as<Concat>().axis));
    if (place.highest() >= start && place.lowest() < start + length) {
      const Index outer = inner == node->size() ? 0 : element / inner;
      const std::string own = value(part.get(), outer * length + place.clamped(start, start + length) - start);
      result =
          result.empty()
              ? own
              : name(fmt::format("select({}, {}, {} >= {})", result, own, kernel_.text(place), kernel_.text(start)));
    }
    start += length;
  }
  return result;
}

std::string Slot::gather(const Node* node, const Index& element) {
  const Node* table = node->input(0);
  const int64_t entries = table->shape[0];
  const int64_t length = table->size() / entries;
  const std::string entry = name(
      fmt::format("u32(clamp({}, 0i, i32({})))", value(node->input(1), element / length), kernel_.text(entries - 1)));
  return value(table, Index::variable(entry, entries) * length + element % length);
}

std::string Slot::decode(const Node* node, const Index& element) {
  const std::string weights = kernel_.decoder(*node);
  const int64_t columns = node->shape[1];
  const Index column = element % columns;
  const std::string unit = name(fmt::format("{}_fetch({}, {})", weights, kernel_.text(element / columns),
                                            kernel_.text(column / kernels::kUnitWeights)));
  return name(fmt::format("{}_quad({}, {})", weights, unit, kernel_.text(column / 4 % 8))) + "[" +
         kernel_.text(column % 4) + "]";
}

std::string Slot::reduction(const Node* node, const Index& element) {
  const Node* input = node->input(0);
  if (reductions_ == nullptr || node->size() != reductions_->rows || input->shape.back() != reductions_->length ||
      (element - reductions_->row()).constant() != 0) {
    return misfit(node);
  }
  std::vector<const Node*>& folded = reductions_->folded;
  if (std::ranges::find(folded, node) == folded.end()) {
    // Written first, so that the reductions inside it come before it.
    Slot term(kernel_, reductions_);
    const int width = reductions_->width();
    const Index first =
        reductions_->row() * reductions_->length + Index::variable("step", reductions_->length / width) * width;
    std::vector<std::string> parts(width);
    for (int i = 0; i < width; ++i) parts[i] = term.value(input, first + i);

    const std::string own = fmt::format("reduction{}", folded.size());
    const std::string total = width == 1 ? parts[0]
                                         : fmt::format("{0}_pair({0}_pair({1}, {2}), {0}_pair({3}, {4}))", own,
                                                       parts[0], parts[1], parts[2], parts[3]);
    kernel_.define(fmt::format(
        "var<private> {0}_result: array<{1}, {2}>;\nfn {0}_term(row: u32, step: u32) -> {1} {{\n{3}return {4};\n}}\n",
        own, value_type(node->dtype), reductions_->kept_rows, term.code(), total));
    if (size_of(node->dtype) == 8) include_arithmetic(kernel_, node->dtype);
    kernel_.values.lists["reductions"].push_back(reduction_values(own, node->as<Reduce>(), node->dtype));
    kernel_.values.texts["row_steps"] = kernel_.text(reductions_->length / width);
    folded.push_back(node);
  }
  return name(fmt::format("reduction{}_result[{}]", std::ranges::find(folded, node) - folded.begin(),
                          reductions_->kept_rows == 1 ? "0" : "row"));
}

std::string Slot::product(const Node* node, const Index& element) {
  if (products_ == nullptr) return misfit(node);
  const auto found = std::ranges::find(products_->matmuls, node);
  const std::optional<int64_t> lane = (element - products_->first).constant();
  if (found == products_->matmuls.end() || !lane || *lane < 0 || *lane > 3) return misfit(node);
  return fmt::format("product{}.{}", found - products_->matmuls.begin(), "xyzw"[*lane]);
}

std::string Slot::misfit(const Node* node) {
  kernel_.misfits.push_back(node);
  return "misfit";
}

void Slot::store(const Node* root, const Index& first, int width, int count) {
  std::vector<std::string> parts(width);
  for (int i = 0; i < width; ++i) {
    const Index element = first + std::min(i, count - 1);
    parts[i] = root->is<Scatter>() ? value(root->input(2), element) : compute(root, element);
  }
  const std::string stored = width == 1 ? parts[0] : packed(root->dtype, parts);
  if (!scatters(root)) {
    rest_ += kernel_.write_at(root, width, kernel_.text(first / width), stored) + "\n";
    return;
  }
  const int64_t length = root->size() / root->shape[0];
  const std::string entry = name(fmt::format("bitcast<u32>({})", value(root->input(1), first / length)));
  const std::string steps = kernel_.text(length / width);
  // A program's bound comes from the buffer, which may grow while the pipeline stays.
  const std::string entries = root->known == Known::kAtRun
                                  ? fmt::format("arrayLength(&{}) / {}", kernel_.write(root, width), steps)
                                  : kernel_.text(root->shape[0]);
  const std::string place = fmt::format("{} * {} + {}", entry, steps, kernel_.text(first % length / width));
  rest_ += fmt::format("if ({} < {}) {{ {} }}\n", entry, entries, kernel_.write_at(root, width, place, stored));
}

}  // namespace weft::compile
