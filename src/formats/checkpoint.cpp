#include "formats/checkpoint.h"

#include <algorithm>
#include <cstring>

#include "formats/file_checks.h"
#include "formats/gguf.h"
#include "formats/gguf_architectures.h"
#include "formats/model_folder.h"
#include "formats/rwkv.h"

namespace weft::formats {
namespace {

Checkpoint read_model(const std::filesystem::path& path) {
  if (!std::filesystem::exists(path)) fail("{}: file not found", path.string());
  if (std::filesystem::is_directory(path)) return read_model_folder(path);

  // Links stay unresolved: in the hub's cache they lead away from the model's other files.
  const std::filesystem::path folder = path.has_parent_path() ? path.parent_path() : ".";
  if (path.extension() == ".json") return read_model_folder(folder);
  if (is_weights_file(path) && !starts_as_gguf(path)) {
    std::optional<Checkpoint> bare = read_rwkv_tensors(path);
    return bare ? std::move(*bare) : read_model_folder(folder, path.filename().string());
  }

  Checkpoint checkpoint = read_gguf(path);
  blaming(path, [&] { translate_gguf(checkpoint); });
  return checkpoint;
}

}  // namespace

std::span<const std::byte> StoredTensor::row(int64_t index, std::vector<std::byte>& scratch) const {
  const int64_t size = format->block_bytes;
  if (read_row) {
    read_row(index, scratch);
  } else if (transposed) {
    scratch.resize(shape[0] * size);
    const std::span<const std::byte> all = bytes.view();
    for (int64_t i = 0; i < shape[0]; ++i) std::memcpy(&scratch[i * size], &all[(i * shape[1] + index) * size], size);
  } else {
    const int64_t row_bytes = shape.back() / format->block_weights * size;
    return bytes.view(index * row_bytes, row_bytes);
  }
  return scratch;
}

bool has_own_head(const Checkpoint& checkpoint) {
  const auto head = checkpoint.tensors.find("lm_head.weight");
  return head != checkpoint.tensors.end() && std::ranges::none_of(checkpoint.tensors, [&](const auto& other) {
           return other.first != head->first && other.second.bytes.address() == head->second.bytes.address() &&
                  other.second.shape == head->second.shape;
         });
}

Checkpoint open_checkpoint(const std::filesystem::path& path) try {
  Checkpoint checkpoint = read_model(path);
  if (is_rwkv(checkpoint)) blaming(path, [&] { translate_rwkv(checkpoint); });
  return checkpoint;
} catch (const std::filesystem::filesystem_error& error) {
  fail("cannot read {}: {}", path.string(), error.code().message());
}

}  // namespace weft::formats
