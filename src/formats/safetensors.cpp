// A file is: the header's length as a little-endian u64, the header as JSON, and the tensors' data with no gaps.
#include "formats/safetensors.h"

#include <algorithm>
#include <cstring>

#include "formats/file_checks.h"
#include "formats/json_text.h"

namespace weft::formats {
namespace {

using nlohmann::json;

constexpr size_t kMaxRank = 16;

struct Extent {
  int64_t begin, end;
  auto operator<=>(const Extent&) const = default;
};

std::vector<int64_t> whole_numbers(std::string_view tensor, const json& entry, std::string_view key) {
  const json& list = member(entry, key);
  const auto whole = [](const json& item) { return item.is_number_unsigned() && item.get<int64_t>() >= 0; };
  if (!list.is_array() || list.size() > kMaxRank || !std::ranges::all_of(list, whole)) {
    fail("tensor {:?} has no valid {}", tensor, key);
  }
  return list.get<std::vector<int64_t>>();
}

// Null for a buffer that is not a weight.
const WeightFormat* tensor_format(std::string_view tensor, const json& entry) {
  if (!member(entry, "dtype").is_string()) fail("tensor {:?} has no valid dtype", tensor);
  return format_of_dtype(tensor, entry["dtype"].get_ref<const std::string&>());
}

void require_exact_cover(std::vector<Extent> extents, int64_t data_size) {
  extents.push_back({data_size, data_size});
  std::ranges::sort(extents);
  int64_t covered = 0;
  for (const auto [begin, end] : extents) {
    if (begin < covered) fail("tensors overlap at offset {}", begin);
    if (begin > covered) fail("no tensor owns the data from offset {} to {}", covered, begin);
    covered = end;
  }
}

std::string_view header_text(FileBytes file) {
  uint64_t size = 0;
  if (file.size() <= sizeof size) fail("the file is truncated: it has only {} bytes", file.size());
  std::memcpy(&size, file.view(0, sizeof size).data(), sizeof size);
  file = file.subspan(sizeof size);
  if (file.text(0, 1) != "{") fail("not a safetensors file: it has no JSON header");
  if (size > file.size()) fail("the file is truncated: its header claims {} bytes, but {} follow", size, file.size());
  return file.text(0, size);
}

Checkpoint parse_safetensors(const MappedFile& file) {
  const std::string_view text = header_text(file.bytes);
  const json header = parse_json(text, RepeatedKeys::kRefuse);
  const auto data = file.bytes.subspan(sizeof(uint64_t) + text.size());

  Checkpoint checkpoint{.mappings = {file.mapping}};
  std::vector<Extent> extents;
  for (const auto& [name, entry] : header.get_ref<const json::object_t&>()) {
    if (name == "__metadata__") continue;
    const auto offsets = whole_numbers(name, entry, "data_offsets");
    if (offsets.size() != 2 || offsets[0] > offsets[1]) fail("tensor {:?} has no valid data_offsets", name);
    extents.push_back({offsets[0], offsets[1]});

    StoredTensor tensor{.shape = whole_numbers(name, entry, "shape"),
                        .format = tensor_format(name, entry),
                        .bytes = tensor_bytes(name, data, offsets[0], offsets[1] - offsets[0])};
    if (!tensor.format) continue;
    if (const uint64_t size = stored_size(name, tensor.shape, *tensor.format); size != tensor.bytes.size()) {
      fail("tensor {:?} has {} bytes, but its shape needs {}", name, tensor.bytes.size(), size);
    }
    checkpoint.tensors.emplace(name, std::move(tensor));
  }
  require_exact_cover(std::move(extents), static_cast<int64_t>(data.size()));
  return checkpoint;
}

}  // namespace

Checkpoint read_safetensors(const std::filesystem::path& path) { return parse_file(path, parse_safetensors); }

}  // namespace weft::formats
