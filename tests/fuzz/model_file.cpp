#include "model_file.h"

#include <numeric>

#include "formats/mapped_file.h"
#include "formats/rwkv.h"

namespace weft {
namespace {

std::string_view file_bytes;

}  // namespace

formats::MappedFile formats::map_file(const std::filesystem::path&) {
  return {.bytes = std::as_bytes(std::span(file_bytes))};
}

void fuzz::set_file(std::string_view bytes) { file_bytes = bytes; }

void fuzz::read_rows(const formats::Checkpoint& checkpoint) {
  std::vector<std::byte> scratch, copy;
  for (const auto& [name, tensor] : checkpoint.tensors) {
    const std::vector<int64_t> shape = tensor.row_major_shape();
    if (shape.empty() || tensor.bytes.empty()) continue;
    const int64_t rows = std::reduce(shape.begin(), shape.end() - 1, int64_t{1}, std::multiplies());
    for (const int64_t index : {int64_t{0}, rows - 1}) {
      const std::span<const std::byte> row = tensor.row(index, scratch);
      if (std::ssize(row) * tensor.format->block_weights != shape.back() * tensor.format->block_bytes) std::abort();
      copy.assign(row.begin(), row.end());
    }
  }
}

void fuzz::read_as_rwkv(const std::filesystem::path& name) {
  std::optional<formats::Checkpoint> model = formats::read_rwkv_tensors(name);
  if (!model) return;
  formats::translate_rwkv(*model);
  read_rows(*model);
}

}  // namespace weft
