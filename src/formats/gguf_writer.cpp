#include "formats/gguf_writer.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "base/encoding.h"
#include "base/numbers.h"
#include "base/parallel.h"
#include "formats/atomic_file.h"
#include "formats/file_checks.h"
#include "formats/gguf.h"

namespace weft::formats {
namespace {

using nlohmann::json;

constexpr int64_t kAlignment = 32;  // GGUF's default.

template <class T>
std::string stored(T number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string stored_text(std::string_view text) { return stored<uint64_t>(text.size()).append(text); }

std::string padding_after(int64_t size) { return std::string(round_up(size, kAlignment) - size, '\0'); }

/// The type, and the value without it.
std::pair<GgufValueType, std::string> typed(const json& value, bool in_list) {
  using enum GgufValueType;
  if (value.is_string()) return {kString, stored_text(value.get_ref<const std::string&>())};
  if (value.is_boolean()) return {kBool, stored<uint8_t>(value.get<bool>())};
  if (value.is_number_float()) return {kF32, stored(value.get<float>())};
  if (value.is_number()) return {in_list ? kI32 : kU32, stored(value.get<int32_t>())};
  std::string items =
      stored(value.empty() ? kString : typed(value.front(), true).first) + stored<uint64_t>(value.size());
  for (const json& item : value) items += typed(item, true).second;
  return {kArray, items};
}

std::string header_of(const StoredKeys& keys, const Checkpoint& model, const QuantizationMix& mix) {
  constexpr uint32_t kVersion = 3;
  std::string header =
      "GGUF" + stored(kVersion) + stored<uint64_t>(model.tensors.size()) + stored<uint64_t>(keys.size());
  for (const auto& [name, key] : keys) header += key;
  uint64_t offset = 0;
  for (const auto& [name, tensor] : model.tensors) {
    const WeightFormat& format = mix.format_of(name, model);
    const std::vector<int64_t> shape = tensor.row_major_shape();
    header += stored_text(name) + stored<uint32_t>(shape.size());
    for (const int64_t extent : std::views::reverse(shape)) header += stored(extent);
    header += stored(format.ggml_type) + stored(offset);
    offset += round_up(stored_size(name, shape, format), kAlignment);
  }
  return header + padding_after(std::ssize(header));
}

void append(AtomicFile& file, std::span<const std::byte> bytes) {
  file.append({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

void append_rows(AtomicFile& file, const StoredTensor& tensor, const WeightFormat& format) {
  if (tensor.bytes.empty() || (&format == tensor.format && !tensor.transposed && !tensor.read_row))
    return append(file, tensor.bytes.view());
  constexpr int64_t kWeightsAtOnce = 1 << 23;
  const std::vector<int64_t> shape = tensor.row_major_shape();
  const int64_t count = std::reduce(shape.begin(), shape.end() - 1, int64_t{1}, std::multiplies());
  std::vector<std::vector<std::byte>> rows;
  std::vector<std::byte> joined;
  for (int64_t first = 0; first < count; first += std::ssize(rows)) {
    rows.resize(std::min(count - first, ceil_div(kWeightsAtOnce, shape.back())));
    parallel_for(std::ssize(rows),
                 [&](int64_t i) { convert(*tensor.format, tensor.row(first + i, rows[i]), format, rows[i]); });
    joined.clear();
    for (const auto& row : rows) joined.insert(joined.end(), row.begin(), row.end());
    append(file, joined);
  }
}

}  // namespace

StoredKeys stored_keys(const json& metadata) {
  StoredKeys keys;
  for (const auto& [name, value] : metadata.get_ref<const json::object_t&>()) {
    const auto [type, bytes] = typed(value, false);
    keys[name] = stored_text(name).append(stored(type)).append(bytes);
  }
  return keys;
}

void write_gguf(const Checkpoint& model, StoredKeys keys, const QuantizationMix& mix,
                const std::filesystem::path& target) {
  for (const auto& [name, tensor] : model.tensors) {
    if (tensor.format->quantized())
      fail("tensor {:?} is {} already; start from F32, F16 or BF16", name, tensor.format->name);
  }
  std::erase_if(keys, [](const auto& key) { return key.first.starts_with("split."); });
  const json own = {
      {"general.alignment", kAlignment}, {"general.file_type", mix.file_type}, {"general.quantization_version", 2}};
  for (auto& [name, key] : stored_keys(own)) keys[name] = std::move(key);

  AtomicFile file(target);
  file.append(header_of(keys, model, mix));
  for (const auto& [name, tensor] : model.tensors) {
    const WeightFormat& format = mix.format_of(name, model);
    blaming(name, [&, &source = tensor] { append_rows(file, source, format); });
    file.append(padding_after(stored_size(name, tensor.row_major_shape(), format)));
  }
  file.commit();
}

}  // namespace weft::formats
