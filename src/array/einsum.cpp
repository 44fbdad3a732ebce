// Einstein summation, as diagonals, sums and batched matrix products.
#include <weft/ops.h>

#include <algorithm>
#include <map>

#include "array/checks.h"
#include "graph/views.h"

namespace weft {
namespace {

/// A letter for each axis. The axes of an ellipsis are labelled 1, 2, … from its end.
using Labels = std::string;
constexpr int kMostBroadcastAxes = 64;

struct Term {
  Array x;
  Labels labels;
};

bool has(std::string_view labels, char label) { return labels.find(label) != labels.npos; }

/// Those of the labels that are, or are not, among the others.
Labels among(Labels labels, std::string_view others, bool wanted = true) {
  std::erase_if(labels, [&](char label) { return has(others, label) != wanted; });
  return labels;
}

Labels parse(std::string text, int broadcast_axes) {
  const size_t dots = text.find("...");
  if (dots != text.npos) text.erase(dots, 3);
  if (!std::ranges::all_of(text, [](unsigned char c) { return c < 128 && std::isalpha(c) != 0; })) {
    fail<ShapeError>("the subscripts '{}' are not all letters", text);
  }
  for (int i = 1; dots != text.npos && i <= std::min(broadcast_axes, kMostBroadcastAxes); ++i)
    text.insert(dots, 1, static_cast<char>(i));
  return text;
}

/// Takes the diagonal of each repeated label, and stretches axes of size 1.
Term with_distinct_labels(const Term& term, const std::map<char, int64_t>& sizes) {
  const std::vector<int64_t> strides = graph::row_major_strides(term.x.shape());
  Labels labels;
  Shape shape;
  graph::View view;
  for (int axis = 0; axis < term.x.ndim(); ++axis) {
    const char label = term.labels[axis];
    if (!has(labels, label)) {
      labels += label;
      shape.push_back(sizes.at(label));
      view.strides.push_back(0);
    }
    if (term.x.shape(axis) != 1) view.strides[labels.find(label)] += strides[axis];
  }
  array::check_shape(shape);
  return {Array(graph::view(term.x.node(), shape, view)), labels};
}

/// The term's axes in this order, summed over any others.
Array arranged(const Term& term, const Labels& wanted) {
  std::vector<int> order, summed;
  for (const char label : wanted + among(term.labels, wanted, false)) {
    if (order.size() >= wanted.size()) summed.push_back(static_cast<int>(order.size()));
    order.push_back(static_cast<int>(term.labels.find(label)));
  }
  return astype(sum(permute_dims(term.x, order), Axes(summed)), term.x.dtype());
}

Term contract(const Term& a, const Term& b, const Labels& needed, const std::map<char, int64_t>& sizes) {
  const auto shape_of = [&](const Labels& labels) {
    Shape shape;
    for (const char label : labels) shape.push_back(sizes.at(label));
    return shape;
  };
  const auto count = [&](const Labels& labels) { return graph::count_of(shape_of(labels)); };
  const Labels batch = among(among(a.labels, b.labels), needed);
  const Labels depth = among(among(a.labels, b.labels), needed, false);
  const Labels rows = among(among(a.labels, b.labels, false), needed);
  const Labels columns = among(among(b.labels, a.labels, false), needed);
  const Array product =
      matmul(reshape(arranged(a, batch + rows + depth), {count(batch), count(rows), count(depth)}),
             reshape(arranged(b, batch + depth + columns), {count(batch), count(depth), count(columns)}));
  return {reshape(product, shape_of(batch + rows + columns)), batch + rows + columns};
}

}  // namespace

Array einsum(std::string_view subscripts, const std::vector<Array>& operands) {
  std::string text(subscripts);
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  std::string inputs = text.substr(0, arrow) + ',';
  if (std::ranges::count(inputs, ',') != std::ssize(operands)) {
    fail<ShapeError>("'{}' does not describe {} operands", subscripts, operands.size());
  }
  DType dtype = DType::kBool;
  for (const Array& x : operands) dtype = promote(dtype, x.dtype());

  std::vector<Term> terms;
  std::map<char, int64_t> sizes;
  Labels all;
  for (const Array& x : operands) {
    const std::string own = inputs.substr(0, inputs.find(','));
    inputs.erase(0, own.size() + 1);
    const Labels labels = parse(own, x.ndim() + 3 - static_cast<int>(own.size()));
    if (std::ssize(labels) != x.ndim()) fail<ShapeError>("'{}' does not describe the shape {}", own, x.shape());
    for (int axis = 0; axis < x.ndim(); ++axis) {
      if (x.shape(axis) != x.shape()[labels.find(labels[axis])])
        fail<ShapeError>("the shape {} has no diagonal '{}'", x.shape(), own);
      int64_t& size = sizes.emplace(labels[axis], 1).first->second;
      size = broadcast_shapes({size}, {x.shape(axis)})[0];
    }
    terms.push_back({astype(x, dtype), labels});
    all += labels;
  }

  std::string result = arrow == text.npos ? "..." : text.substr(arrow + 2);
  int broadcast_axes = 0;
  for (const auto& [label, size] : sizes) {
    if (label <= kMostBroadcastAxes) {
      ++broadcast_axes;
    } else if (arrow == text.npos && std::ranges::count(all, label) == 1) {
      result += label;
    }
  }
  const Labels output = parse(result, broadcast_axes);
  for (const char label : output) {
    if (!has(all, label) || std::ranges::count(output, label) > 1)
      fail<ShapeError>("the result of '{}' repeats or invents '{}'", subscripts, label);
  }

  Term total = with_distinct_labels(terms[0], sizes);
  for (size_t i = 1; i < terms.size(); ++i) {
    Labels needed = output;
    for (size_t later = i + 1; later < terms.size(); ++later) needed += terms[later].labels;
    total = contract(total, with_distinct_labels(terms[i], sizes), needed, sizes);
  }
  return arranged(total, output);
}

}  // namespace weft
