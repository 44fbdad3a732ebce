// An archive ends with a record that locates its directory, which gives each entry's size and the place of its own
// header. A number that needs 64 bits is all ones there, and has a place in a ZIP64 record or field instead.
#include "formats/zip_archive.h"

#include <cstring>

#include "base/fail.h"
#include "base/not_yet.h"

namespace weft::formats {
namespace {

constexpr uint32_t kElsewhere = UINT32_MAX;

void require(bool sound) {
  if (!sound) fail("the zip archive is truncated or corrupt");
}

template <class T>
T number_at(std::string_view bytes, uint64_t offset) {
  require(offset <= bytes.size() && sizeof(T) <= bytes.size() - offset);
  T value;
  std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

std::string_view directory_of(FileBytes archive) {
  constexpr uint64_t kLongestEnd = 66 << 10;
  const std::string_view tail = archive.text(archive.size() - std::min(archive.size(), kLongestEnd));
  const size_t end = tail.rfind("PK\5\6");
  require(end != tail.npos);
  if (end < 20 || tail.substr(end - 20, 4) != "PK\6\7")
    return archive.text(number_at<uint32_t>(tail, end + 16), number_at<uint32_t>(tail, end + 12));
  const std::string_view record = archive.text(number_at<uint64_t>(tail, end - 12), 56);
  return archive.text(number_at<uint64_t>(record, 48), number_at<uint64_t>(record, 40));
}

/// The data of the ZIP64 field among an entry's extra ones.
std::string_view wide_numbers(std::string_view extra) {
  while (extra.size() >= 4 && number_at<uint16_t>(extra, 0) != 1)
    extra.remove_prefix(std::min<size_t>(extra.size(), 4 + number_at<uint16_t>(extra, 2)));
  return extra.substr(std::min<size_t>(extra.size(), 4));
}

}  // namespace

std::map<std::string, FileBytes> zip_entries(FileBytes archive) {
  std::map<std::string, FileBytes> entries;
  bool complete = true;
  for (std::string_view rest = directory_of(archive); rest.starts_with("PK\1\2");) {
    const size_t name_size = number_at<uint16_t>(rest, 28), extra_size = number_at<uint16_t>(rest, 30);
    const size_t entry_size = 46 + name_size + extra_size + number_at<uint16_t>(rest, 32);
    require(entry_size <= rest.size());
    const std::string name(rest.substr(46, name_size));
    if (number_at<uint16_t>(rest, 10) != 0)
      fail("the zip archive's entry {:?} is compressed, which torch.save never does", name);

    const std::string_view wide = wide_numbers(rest.substr(46 + name_size, extra_size));
    auto field = [&, taken = 0](size_t offset) mutable -> uint64_t {
      const auto narrow = number_at<uint32_t>(rest, offset);
      return narrow == kElsewhere ? number_at<uint64_t>(wide, 8 * taken++) : narrow;
    };
    const uint64_t size = field(24), stored_size = field(20), start = field(42);
    rest.remove_prefix(entry_size);
    try {
      const std::string_view header = archive.text(start, 30);
      const FileBytes data =
          archive.subspan(start + 30 + number_at<uint16_t>(header, 26) + number_at<uint16_t>(header, 28), size);
      require(header.starts_with("PK\3\4") && data.size() == size && size == stored_size);
      entries[name] = data;
    } catch (const NotYet&) {
      complete = false;  // All the headers are then fetched at once.
    }
  }
  if (!complete) throw NotYet();
  return entries;
}

}  // namespace weft::formats
