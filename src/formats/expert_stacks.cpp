#include "formats/expert_stacks.h"

#include "base/fail.h"

namespace weft::formats {
namespace {

using Tensors = std::map<std::string, StoredTensor>;

void copy_row(const StoredTensor& source, int64_t row, std::vector<std::byte>& out) {
  const std::span<const std::byte> bytes = source.row(row, out);
  if (bytes.data() != out.data()) out.assign(bytes.begin(), bytes.end());
}

/// Takes out `prefix`N.`role`.weight, from N = 0 on.
StoredTensor stacked(Tensors& tensors, const std::string& prefix, std::string_view role) {
  const auto experts = std::make_shared<std::vector<StoredTensor>>();
  while (auto entry = tensors.extract(fmt::format("{}{}.{}.weight", prefix, experts->size(), role))) {
    const StoredTensor& expert = experts->emplace_back(std::move(entry.mapped()));
    if (expert.shape.size() != 2 || expert.shape != experts->front().shape || expert.format != experts->front().format)
      fail("tensor {:?} is not a matrix of the same shape and type as the layer's other experts", entry.key());
  }
  StoredTensor stack = experts->front();
  stack.shape.insert(stack.shape.begin(), std::ssize(*experts));
  stack.read_row = [experts, rows = stack.shape[1]](int64_t row, std::vector<std::byte>& out) {
    copy_row((*experts)[row / rows], row % rows, out);
  };
  return stack;
}

StoredTensor half_of(const StoredTensor& joined, int64_t half) {
  const int64_t rows = joined.shape[1] / 2;
  return with_rows(joined, {joined.shape[0], rows, joined.shape[2]},
                   [=](int64_t row) { return row + (row / rows + half) * rows; });
}

}  // namespace

StoredTensor with_rows(const StoredTensor& source, std::vector<int64_t> shape,
                       std::function<int64_t(int64_t)> row_in_source) {
  return {.shape = std::move(shape),
          .format = source.format,
          .bytes = source.bytes,
          .read_row = [source, row_in_source = std::move(row_in_source)](int64_t row, std::vector<std::byte>& out) {
            copy_row(source, row_in_source(row), out);
          }};
}

void stack_experts(Tensors& tensors) {
  constexpr std::string_view kExperts = ".experts.";
  std::vector<std::string> names;
  for (const auto& [name, tensor] : tensors) {
    if (name.find(kExperts) != std::string::npos) names.push_back(name);
  }
  for (const std::string& name : names) {
    const std::string prefix = name.substr(0, name.find(kExperts) + kExperts.size());
    for (const char* role : {"gate_proj", "up_proj", "down_proj"}) {
      if (name == fmt::format("{}0.{}.weight", prefix, role)) tensors[prefix + role] = stacked(tensors, prefix, role);
    }
    if (name != prefix + "gate_up_proj") continue;
    const StoredTensor joined = tensors.extract(name).mapped();
    if (joined.shape.size() != 3 || joined.shape[1] % 2 != 0) fail("tensor {:?} does not hold pairs of matrices", name);
    tensors[prefix + "gate_proj"] = half_of(joined, 0);
    tensors[prefix + "up_proj"] = half_of(joined, 1);
  }
}

}  // namespace weft::formats
