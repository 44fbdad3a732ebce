#include "formats/state_file.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/encoding.h"
#include "base/encoding/float16.h"
#include "formats/atomic_file.h"
#include "formats/file_checks.h"
#include "formats/json_text.h"
#include "formats/safetensors.h"

namespace weft::formats {
namespace {

using nlohmann::json;

constexpr char kFormat[] = "weft-state";
constexpr char kVersion[] = "1";
constexpr char kTensor[] = "state";

/// FNV-1a.
struct Hash {
  uint64_t value = 0xcbf29ce484222325;

  void add(std::span<const std::byte> bytes) {
    for (const std::byte byte : bytes) value = (value ^ std::to_integer<uint64_t>(byte)) * 0x100000001b3;
  }
};

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace

std::string identity_of(const Checkpoint& checkpoint) {
  constexpr size_t kSample = 256;
  Hash hash;
  std::vector<std::byte> scratch;
  for (const auto& [name, tensor] : checkpoint.tensors) {
    const std::vector<int64_t> shape = tensor.row_major_shape();
    hash.add(std::as_bytes(std::span(name)));
    hash.add(std::as_bytes(std::span(shape)));
    if (shape.empty() || tensor.bytes.empty()) continue;
    const std::span<const std::byte> row = tensor.row(0, scratch);
    if (tensor.format->quantized()) {
      hash.add(row.first(std::min(row.size(), kSample)));
      continue;
    }
    std::vector<float> values(std::min<size_t>(shape.back(), kSample));
    widen(*tensor.format, row.first(values.size() * tensor.format->block_bytes), values);
    for (const float value : values) {
      const uint16_t half = encoding::to_f16(value);
      hash.add(std::as_bytes(std::span(&half, 1)));
    }
  }
  return fmt::format("{:016x}", hash.value);
}

void write_state_file(const std::filesystem::path& path, std::string_view model, std::span<const float> values) {
  static_assert(std::endian::native == std::endian::little);
  std::string header =
      json{{"__metadata__", {{"format", kFormat}, {"version", kVersion}, {"model", model}}},
           {kTensor, {{"dtype", "F32"}, {"shape", {values.size()}}, {"data_offsets", {0, values.size_bytes()}}}}}
          .dump();
  header.append(-header.size() % 8, ' ');
  const uint64_t size = header.size();
  AtomicFile file(path);
  file.append(as_text(std::as_bytes(std::span(&size, 1))));
  file.append(header);
  file.append(as_text(std::as_bytes(values)));
  file.commit();
}

std::optional<SavedState> read_state_file(const std::filesystem::path& path) {
  const MappedFile mapped = map_file(path);
  if (mapped.text().find('{', 8) != 8) return std::nullopt;
  const Checkpoint file = read_safetensors(path);
  return blaming(path, [&]() -> std::optional<SavedState> {
    uint64_t size = 0;
    std::memcpy(&size, mapped.text().data(), sizeof size);
    const json metadata = member(parse_json(mapped.text().substr(sizeof size, size)), "__metadata__");
    if (member(metadata, "format") != kFormat) return std::nullopt;
    if (member(metadata, "version") != kVersion) {
      fail("the state's format version is {}, and this weft reads version {}", member(metadata, "version").dump(),
           kVersion);
    }
    const auto tensor = file.tensors.find(kTensor);
    if (tensor == file.tensors.end() || tensor->second.format->name != "f32" || !member(metadata, "model").is_string())
      fail("the state file is damaged");
    SavedState state{metadata["model"], std::vector<float>(tensor->second.bytes.size() / sizeof(float))};
    widen(*tensor->second.format, tensor->second.bytes.view(), state.values);
    return state;
  });
}

}  // namespace weft::formats
