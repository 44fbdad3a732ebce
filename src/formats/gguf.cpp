// A file is: "GGUF", version, tensor count, key count, the keys with their values, a description of each tensor,
// padding to the alignment, and the tensors' data. All numbers are little-endian.
#include "formats/gguf.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "formats/file_checks.h"
#include "formats/gguf_shards.h"
#include "formats/gguf_texts.h"
#include "formats/json_text.h"

namespace weft::formats {
namespace {

using nlohmann::json;
using ValueType = GgufValueType;

static_assert(std::endian::native == std::endian::little);

// Several times what the largest vocabularies need, yet a header that lies costs little time or memory.
constexpr uint64_t kMaxHeaderBytes = 256 << 20;
constexpr uint64_t kViewedAtOnce = 4 << 20;
constexpr uint64_t kMaxArrayItems = 4 << 20;
constexpr uint64_t kMaxEntries = 1 << 16;
constexpr uint64_t kMaxNameBytes = 65535;
constexpr uint32_t kMaxRank = 4;
constexpr int kMaxNesting = 8;

class HeaderReader {
 public:
  explicit HeaderReader(FileBytes file) : file_(file) {}

  [[nodiscard]] uint64_t position() const { return position_; }

  std::string_view take(uint64_t size) {
    require(size);
    position_ += size;
    return head_.substr(position_ - size, size);
  }

  template <class T>
  T number() {
    T value;
    const std::string_view bytes = take(sizeof value);
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

  std::string_view name() {
    const auto size = number<uint64_t>();
    if (size > kMaxNameBytes) fail("the header is corrupt: it has a name of {} bytes", size);
    return take(size);
  }

  json value(ValueType type, int nesting = 0) {
    switch (type) {
      using enum ValueType;
        // clang-format off
      case kU8: return number<uint8_t>();
      case kI8: return number<int8_t>();
      case kU16: return number<uint16_t>();
      case kI16: return number<int16_t>();
      case kU32: return number<uint32_t>();
      case kI32: return number<int32_t>();
      case kU64: return number<uint64_t>();
      case kI64: return number<int64_t>();
      case kF32: return number<float>();
      case kF64: return number<double>();
      case kBool: return number<uint8_t>() != 0;
      case kString: return take(number<uint64_t>());
      case kArray: return array(nesting + 1);
        // clang-format on
    }
    fail("the header is corrupt: it has a value of unknown type {}", static_cast<uint32_t>(type));
  }

 private:
  void require(uint64_t size) {
    if (size <= head_.size() - position_) return;
    if (size > file_.size() - position_) fail("the file is truncated: it ends at byte {}, in its header", file_.size());
    if (size > kMaxHeaderBytes - position_) fail("the header is corrupt: it is over {} MiB", kMaxHeaderBytes >> 20);
    head_ = file_.text(0, std::min(kMaxHeaderBytes, position_ + size + kViewedAtOnce));
  }

  json array(int nesting) {
    if (nesting > kMaxNesting) fail("the header is corrupt: arrays are nested more than {} deep", kMaxNesting);
    const auto type = number<ValueType>();
    const auto count = number<uint64_t>();
    if (count > items_left_) fail("the header is corrupt: its arrays hold more than {} items", kMaxArrayItems);
    require(count);
    items_left_ -= count;

    if (type == ValueType::kString && count > kLongestPlainTextList) {
      const uint64_t start = position_;
      for (uint64_t i = 0; i < count; ++i) take(number<uint64_t>());
      const auto* const stored = reinterpret_cast<const uint8_t*>(head_.data());
      return json::binary(std::vector(stored + start, stored + position_));
    }
    json::array_t items;
    items.reserve(count);
    for (uint64_t i = 0; i < count; ++i) items.push_back(value(type, nesting));
    return items;
  }

  FileBytes file_;
  std::string_view head_;  // As much of it as has been viewed.
  uint64_t position_ = 0;
  uint64_t items_left_ = kMaxArrayItems;
};

const WeightFormat& tensor_format(std::string_view tensor, uint32_t ggml_type) {
  const auto formats = weight_formats();
  const auto format = std::ranges::find(formats, ggml_type, &WeightFormat::ggml_type);
  if (format != formats.end() && ggml_type != WeightFormat::kNotInGguf) return *format;

  static const std::map<uint32_t, std::string_view> kOtherTypes = {
      {9, "Q8_1"}, {15, "Q8_K"},  {24, "I8"},    {25, "I16"},   {26, "I32"},  {27, "I64"},
      {28, "F64"}, {34, "TQ1_0"}, {35, "TQ2_0"}, {40, "NVFP4"}, {41, "Q1_0"},
  };
  const auto other = kOtherTypes.find(ggml_type);
  if (other == kOtherTypes.end()) fail("tensor {:?} has the unknown GGML type {}", tensor, ggml_type);
  fail("tensor {:?} has type {}, which weft does not run; choose a file such as Q4_K_M or Q8_0", tensor, other->second);
}

uint64_t whole_number(const json& metadata, std::string_view key, uint64_t fallback) {
  const json& value = member(metadata, key);
  if (value.is_null()) return fallback;
  if (!value.is_number_integer() || value.get<int64_t>() < 0) fail("{} is not a whole number", key);
  return value.get<uint64_t>();
}

void read_signature(HeaderReader& header) {
  const std::string_view magic = header.take(4);
  if (magic == "PK\3\4") fail("this is a zip archive or a PyTorch checkpoint, not a GGUF file");
  if (magic != "GGUF") fail("not a GGUF file: it starts with {:?}", magic);
  const auto version = header.number<uint32_t>();
  if (version != 0 && version % 0x10000 == 0) fail("big-endian GGUF is not supported");
  if (version != 2 && version != 3) fail("GGUF version {} is not supported; weft reads versions 2 and 3", version);
}

json read_metadata(HeaderReader& header, uint64_t key_count) {
  json metadata = json::object();
  for (uint64_t i = 0; i < key_count; ++i) {
    const std::string_view key = header.name();
    if (metadata.contains(key)) fail("key {:?} appears twice", key);
    metadata[key] = header.value(header.number<ValueType>());
  }
  return metadata;
}

struct TensorEntry {
  std::string_view name;
  StoredTensor tensor;
  uint64_t offset;  ///< From the start of the data.
};

TensorEntry read_tensor_entry(HeaderReader& header) {
  TensorEntry entry{.name = header.name()};
  const auto rank = header.number<uint32_t>();
  if (rank > kMaxRank) fail("tensor {:?} has {} dimensions; GGUF allows {}", entry.name, rank, kMaxRank);
  entry.tensor.shape.resize(rank);
  for (uint32_t axis = rank; axis-- > 0;) entry.tensor.shape[axis] = header.number<int64_t>();
  entry.tensor.format = &tensor_format(entry.name, header.number<uint32_t>());
  entry.offset = header.number<uint64_t>();
  return entry;
}

Checkpoint parse_gguf(const MappedFile& file) {
  HeaderReader header(file.bytes);
  read_signature(header);
  const auto tensor_count = header.number<uint64_t>();
  const auto key_count = header.number<uint64_t>();
  if (std::max(tensor_count, key_count) > kMaxEntries) {
    fail("the header is corrupt: it claims {} tensors and {} keys", tensor_count, key_count);
  }
  Checkpoint checkpoint{.gguf_metadata = read_metadata(header, key_count), .mappings = {file.mapping}};
  std::vector<TensorEntry> entries;
  entries.reserve(tensor_count);
  for (uint64_t i = 0; i < tensor_count; ++i) entries.push_back(read_tensor_entry(header));

  const uint64_t alignment = whole_number(checkpoint.gguf_metadata, "general.alignment", 32);
  // The specification wants the first, and llama.cpp the second.
  if ((alignment == 0 || alignment % 8 != 0) && !std::has_single_bit(alignment))
    fail("general.alignment is {}, neither a multiple of 8 nor a power of two", alignment);
  const uint64_t data_start = (header.position() + alignment - 1) / alignment * alignment;
  const auto data = file.bytes.subspan(data_start);
  uint64_t total = 0;
  for (auto& [name, tensor, offset] : entries) {
    if (offset % alignment != 0) fail("tensor {:?} is at offset {}, not a multiple of {}", name, offset, alignment);
    tensor.bytes = tensor_bytes(name, data, offset, stored_size(name, tensor.shape, *tensor.format));
    total += tensor.bytes.size();
    if (!checkpoint.tensors.emplace(name, std::move(tensor)).second) fail("tensor {:?} appears twice", name);
  }
  if (total > data.size()) fail("the tensors overlap: they claim {} bytes, and the file has {}", total, data.size());
  return checkpoint;
}

// Moves one shard's tensors into `whole`. The first shard holds the metadata.
void add_shard(Checkpoint& whole, Checkpoint shard, uint64_t index, uint64_t count) {
  const uint64_t own_index = whole_number(shard.gguf_metadata, "split.no", 0);
  const uint64_t own_count = whole_number(shard.gguf_metadata, "split.count", 1);
  if (own_index != index || own_count != count) {
    fail("the header says shard {} of {}, but the name says {} of {}", own_index + 1, own_count, index + 1, count);
  }
  whole.tensors.merge(shard.tensors);
  if (!shard.tensors.empty()) fail("tensor {:?} is in an earlier shard too", shard.tensors.begin()->first);
  whole.mappings.push_back(shard.mappings.front());
  if (index == 0) whole.gguf_metadata = std::move(shard.gguf_metadata);
}

}  // namespace

std::map<std::string, std::string> read_stored_gguf_keys(const std::filesystem::path& path) {
  const bool split = whole_number(parse_file(path, parse_gguf).gguf_metadata, "split.count", 1) > 1;
  const auto shards = split ? gguf_shard_names(path.filename().string()) : std::nullopt;
  return parse_file(shards ? path.parent_path() / shards->files.front() : path, [](const MappedFile& file) {
    HeaderReader header(file.bytes);
    read_signature(header);
    header.number<uint64_t>();
    std::map<std::string, std::string> keys;
    for (auto count = header.number<uint64_t>(); count > 0; --count) {
      const uint64_t start = header.position();
      const std::string_view name = header.name();
      header.value(header.number<ValueType>());
      keys.emplace(name, file.bytes.text(start, header.position() - start));
    }
    return keys;
  });
}

bool starts_as_gguf(const std::filesystem::path& path) { return map_file(path).text(4) == "GGUF"; }

Checkpoint read_gguf(const std::filesystem::path& path) {
  Checkpoint given = parse_file(path, parse_gguf);
  const auto [count, tensor_count] = blaming(path, [&] {
    return std::pair(whole_number(given.gguf_metadata, "split.count", 1),
                     whole_number(given.gguf_metadata, "split.tensors.count", 0));
  });
  if (count <= 1) return given;

  const auto shards = gguf_shard_names(path.filename().string());
  if (!shards) {
    fail("{}: this is one of {} shards, whose names must end like -00001-of-{:05}.gguf", path.string(), count, count);
  }
  Checkpoint whole;
  for (size_t i = 0; i < shards->files.size(); ++i) {
    const auto shard_path = path.parent_path() / shards->files[i];
    Checkpoint shard =
        shards->files[i] == path.filename() ? std::exchange(given, {}) : parse_file(shard_path, parse_gguf);
    blaming(shard_path, [&] { add_shard(whole, std::move(shard), i, shards->files.size()); });
  }
  if (tensor_count != 0 && whole.tensors.size() != tensor_count) {
    fail("{}: the shards hold {} tensors, not the {} declared", path.string(), whole.tensors.size(), tensor_count);
  }
  return whole;
}

}  // namespace weft::formats
