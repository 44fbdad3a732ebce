// A pickle describes each tensor as a view of a storage, which it names by a key. In a zip archive the pickle is
// NAME/data.pkl and a storage NAME/data/KEY. The older form is three pickles of preamble, that pickle, one with the
// keys in order, and then each storage after its count of elements.
#include "formats/pytorch.h"

#include <algorithm>
#include <cstring>

#include "formats/file_checks.h"
#include "formats/pickle.h"
#include "formats/zip_archive.h"

namespace weft::formats {
namespace {

using Kind = Pickled::Kind;
using Storages = std::map<std::string, FileBytes>;

constexpr std::string_view kTensor = "torch._utils._rebuild_tensor_v2";
constexpr std::string_view kParameter = "torch._utils._rebuild_parameter";
constexpr size_t kMaxRank = 16;
constexpr size_t kMaxNameBytes = 1 << 10;
constexpr size_t kMaxTensors = 1 << 16;
constexpr uint64_t kMostSharing = 16;  // Tied weights are views of the same bytes, up to four of them in T5.

struct StorageType {
  std::string_view global, dtype;
  uint64_t bytes;
};

constexpr StorageType kStorageTypes[] = {
    {"torch.FloatStorage", "F32", 4},  {"torch.HalfStorage", "F16", 2}, {"torch.BFloat16Storage", "BF16", 2},
    {"torch.DoubleStorage", "F64", 8}, {"torch.LongStorage", "I64", 8}, {"torch.IntStorage", "I32", 4},
    {"torch.ShortStorage", "I16", 2},  {"torch.CharStorage", "I8", 1},  {"torch.ByteStorage", "U8", 1},
    {"torch.BoolStorage", "BOOL", 1},
};

bool is_allowed(std::string_view global) {
  return global == kTensor || global == kParameter || global == "collections.OrderedDict" ||
         std::ranges::count(kStorageTypes, global, &StorageType::global) > 0;
}

std::vector<int64_t> integers(const Pickled& list) {
  if (list.items.size() > kMaxRank) fail("a tensor has {} dimensions", list.items.size());
  std::vector<int64_t> values(list.items.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = list.item(i, Kind::kInteger).integer;
  return values;
}

// Each view has a copy, and a pickle can repeat a text in two bytes.
const std::string& name_in(const Pickled& holder, size_t index) {
  const std::string& name = holder.item(index, Kind::kText).text;
  if (name.size() > kMaxNameBytes) fail("the pickle is corrupt: it has a name of {} bytes", name.size());
  return name;
}

struct View {
  std::string key;
  const StorageType* type;
  int64_t offset;
  std::vector<int64_t> shape, strides;

  explicit View(const Pickled& call) {
    const Pickled& tensor = call.text == kParameter ? call.item(0, Kind::kCall) : call;
    const Pickled& storage = tensor.item(0, Kind::kPersistent);
    key = name_in(storage, 2);
    type = std::ranges::find(kStorageTypes, storage.item(1, Kind::kGlobal).text, &StorageType::global);
    offset = tensor.item(1, Kind::kInteger).integer;
    shape = integers(tensor.item(2, Kind::kList));
    strides = integers(tensor.item(3, Kind::kList));
    if (type == std::end(kStorageTypes) || shape.size() != strides.size()) fail("a tensor's description is corrupt");
  }

  [[nodiscard]] bool fits(int64_t elements) const {
    if (offset < 0 || offset >= elements) return false;
    int64_t room = elements - 1 - offset;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == 1) continue;
      if (strides[axis] < 0 || strides[axis] > room / (shape[axis] - 1)) return false;
      room -= strides[axis] * (shape[axis] - 1);
    }
    return true;
  }

  [[nodiscard]] bool contiguous() const {
    int64_t expected = 1;
    for (size_t axis = shape.size(); axis-- > 0; expected *= shape[axis]) {
      if (shape[axis] > 1 && strides[axis] != expected) return false;
    }
    return true;
  }

  /// Copies the elements from number `first` on, in row-major order.
  void copy(FileBytes storage, int64_t first, std::span<std::byte> out) const {
    const std::span<const std::byte> all = storage.view();
    for (size_t i = 0; i < out.size() / type->bytes; ++i) {
      int64_t place = offset, rest = first + i;
      for (size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) place += rest % shape[axis] * strides[axis];
      std::memcpy(&out[i * type->bytes], &all[place * type->bytes], type->bytes);
    }
  }
};

using Views = std::map<std::string, View>;

// A training checkpoint keeps the weights under one of these keys.
Views views_in(const Pickled& root) {
  const Pickled* dict = &root;
  if (root.kind != Kind::kDict) fail("the file holds no dict of tensors");
  for (size_t i = 0; i < root.items.size(); i += 2) {
    const std::string& key = root.items[i]->text;
    if ((key == "state_dict" || key == "model") && root.items[i + 1]->kind == Kind::kDict) dict = root.items[i + 1];
  }
  if (dict->items.size() / 2 > kMaxTensors) fail("the file lists more than {} tensors", kMaxTensors);
  Views views;
  for (size_t i = 0; i < dict->items.size(); i += 2) {
    if (dict->items[i + 1]->kind == Kind::kCall) views.emplace(name_in(*dict, i), *dict->items[i + 1]);
  }
  return views;
}

std::pair<Views, Storages> read_zip_form(FileBytes file) {
  const auto entries = zip_entries(file);
  const auto pickle =
      std::ranges::find_if(entries, [](const auto& entry) { return entry.first.ends_with("/data.pkl"); });
  if (pickle == entries.end()) fail("the zip archive is not a PyTorch checkpoint: it has no data.pkl");
  const std::string folder = pickle->first.substr(0, pickle->first.rfind('/') + 1), data = folder + "data/";
  Storages storages;
  for (const auto& [name, bytes] : entries) {
    if (name == folder + "byteorder" && bytes.text() != "little") fail("big-endian checkpoints are not supported");
    if (name.starts_with(data)) storages[name.substr(data.size())] = bytes;
  }
  return {views_in(PickleReader(pickle->second.text(), is_allowed).read()), std::move(storages)};
}

std::pair<Views, Storages> read_older_form(FileBytes file) {
  constexpr std::string_view kMagic = "\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
  constexpr uint64_t kMostPickledBytes = 16 << 20;
  if (file.text(0, 32).find(kMagic) == std::string_view::npos) fail("not a PyTorch checkpoint");
  const std::string_view head = file.text(0, kMostPickledBytes);
  PickleReader reader(head, is_allowed);
  for (int preamble = 0; preamble < 3; ++preamble) reader.read();
  Views views = views_in(reader.read());
  std::map<std::string, uint64_t> element_bytes;
  for (const auto& [name, view] : views) element_bytes[view.key] = view.type->bytes;

  const Pickled& keys = reader.read();
  Storages storages;
  uint64_t at = head.size() - reader.rest().size();
  for (const Pickled* key : keys.items) {
    if (!element_bytes.contains(key->text)) fail("files from before PyTorch 1.6 must hold only a state dict");
    uint64_t count = 0;
    std::memcpy(&count, tensor_bytes(key->text, file, at, sizeof count).view().data(), sizeof count);
    const uint64_t size = std::min<uint64_t>(count, file.size()) * element_bytes[key->text];
    storages[key->text] = tensor_bytes(key->text, file, at + sizeof count, size);
    at += sizeof count + size;
  }
  return {std::move(views), std::move(storages)};
}

Checkpoint parse_pytorch(const MappedFile& file) {
  const auto [views, storages] = file.text(2) == "PK" ? read_zip_form(file.bytes) : read_older_form(file.bytes);
  Checkpoint checkpoint{.mappings = {file.mapping}};
  uint64_t total = 0;
  for (const auto& [name, view] : views) {
    StoredTensor tensor{.shape = view.shape, .format = format_of_dtype(name, view.type->dtype)};
    if (tensor.format == nullptr) continue;
    const uint64_t size = stored_size(name, view.shape, *tensor.format);
    if (!storages.contains(view.key)) fail("the data of tensor {:?} is missing", name);
    const FileBytes storage = storages.at(view.key);
    if (size > storage.size() || (size > 0 && !view.fits(storage.size() / view.type->bytes)))
      fail("tensor {:?} does not fit in its storage", name);
    total += size;
    if (total > kMostSharing * file.bytes.size())
      fail("the tensors overlap: together they are over {} times the file's size", kMostSharing);
    tensor.bytes = storage.subspan(size > 0 && view.contiguous() ? view.offset * view.type->bytes : 0, size);
    if (size > 0 && !view.contiguous()) {
      tensor.read_row = [view = view, storage](int64_t row, std::vector<std::byte>& out) {
        out.resize(view.shape.back() * view.type->bytes);
        view.copy(storage, row * view.shape.back(), out);
      };
    }
    checkpoint.tensors.emplace(name, std::move(tensor));
  }
  return checkpoint;
}

}  // namespace

Checkpoint read_pytorch(const std::filesystem::path& path) { return parse_file(path, parse_pytorch); }

}  // namespace weft::formats
