// A remote file's bytes have addresses above all memory.
#include "formats/mapped_file.h"

#include <fstream>
#include <map>
#include <utility>

#include "base/fail.h"
#include "base/not_yet.h"
#include "fetching.h"

namespace weft {
namespace {

namespace fs = std::filesystem;
using web::Wanted;

constexpr int kOffsetBits = 44;
constexpr uint64_t kLeastFetched = 4 << 10, kMostFetched = 1 << 30;
/// Windows overlap by more than most rows take.
constexpr uint64_t kWindow = 8 << 20, kOverlap = 128 << 10;

struct Extent {
  std::unique_ptr<std::byte[]> bytes;
  uint64_t size;
  bool viewed = false;
};

std::map<fs::path, formats::FileBytes> remote_files;
std::map<uint64_t, Extent> extents;  // By address. None lies within another.
std::vector<Wanted> missed;
bool reads_ahead = false;

uint64_t address_of(uint32_t file, uint64_t offset) { return (uint64_t{file + 1} << kOffsetBits) + offset; }

fs::path key_of(const fs::path& path) { return fs::absolute(path).lexically_normal(); }

/// Notes a part of `whole` as wanted, with what surrounds it there.
void want(formats::FileBytes whole, formats::FileBytes part) {
  if (part.size() > kMostFetched) fail("cannot read {} MiB of a file at once in a browser", part.size() >> 20);
  const auto covers = [&](const Wanted& other) {
    const uint64_t start = address_of(other.file, other.offset);
    return start <= part.address() && part.address() + part.size() <= start + other.size;
  };
  if (std::ranges::any_of(missed, covers)) return;
  const uint64_t offset = part.address() - whole.address(), start = reads_ahead ? offset / kWindow * kWindow : offset;
  const auto fetched =
      whole.subspan(start, std::max(offset - start + part.size(), reads_ahead ? kWindow + kOverlap : kLeastFetched));
  const auto file = static_cast<uint32_t>((fetched.address() >> kOffsetBits) - 1);
  missed.push_back({file, fetched.address() - address_of(file, 0), fetched.size()});
}

/// The extent that holds all these bytes, if any.
auto extent_with(uint64_t address, uint64_t size) {
  auto found = extents.upper_bound(address);
  if (found == extents.begin()) return extents.end();
  --found;
  return address + size <= found->first + found->second.size ? found : extents.end();
}

}  // namespace

std::span<const std::byte> formats::FileBytes::view(uint64_t offset, uint64_t size) const {
  const FileBytes part = subspan(offset, size);
  const auto length = static_cast<size_t>(part.size_);
  if (part.empty()) return {};
  if (address_ >> kOffsetBits == 0) return {reinterpret_cast<const std::byte*>(part.address_), length};
  const auto found = extent_with(part.address_, part.size_);
  if (found == extents.end()) {
    want(*this, part);
    throw NotYet();
  }
  found->second.viewed = true;
  return {&found->second.bytes[part.address_ - found->first], length};
}

formats::MappedFile formats::map_file(const fs::path& path) {
  if (const auto remote = remote_files.find(key_of(path)); remote != remote_files.end()) return {remote->second};
  if (!fs::is_regular_file(path)) fail("cannot open {}: it is not among the model's files", path.string());
  const auto bytes = std::make_shared<std::vector<std::byte>>(fs::file_size(path));
  std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(bytes->data()), std::ssize(*bytes));
  return {*bytes, bytes};
}

void web::add_remote_file(const fs::path& path, uint64_t size) {
  static uint32_t files = 0;
  remote_files[key_of(path)] = {address_of(files++, 0), size};
}

std::vector<Wanted> web::take_wanted() { return std::exchange(missed, {}); }

uint64_t web::wanted_bytes() {
  uint64_t total = 0;
  for (const Wanted& wanted : missed) total += wanted.size;
  return total;
}

std::span<std::byte> web::room_for(const Wanted& wanted) {
  const uint64_t address = address_of(wanted.file, wanted.offset);
  const auto size = static_cast<size_t>(wanted.size);
  auto found = extent_with(address, size);
  if (found == extents.end()) {
    auto next = extents.lower_bound(address);
    while (next != extents.end() && next->first + next->second.size <= address + size) next = extents.erase(next);
    found = extents.emplace(address, Extent{std::make_unique_for_overwrite<std::byte[]>(size), size}).first;
  }
  return {&found->second.bytes[address - found->first], size};
}

void web::read_ahead() { reads_ahead = true; }

void web::drop_all() { extents.clear(); }

void web::drop_unviewed() {
  std::erase_if(extents, [](auto& entry) { return !std::exchange(entry.second.viewed, false); });
}

}  // namespace weft
