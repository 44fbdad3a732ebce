#include "formats/mapped_file.h"

#include "formats/file_descriptor.h"

namespace weft::formats {

std::span<const std::byte> FileBytes::view(uint64_t offset, uint64_t size) const {
  const FileBytes part = subspan(offset, size);
  return {reinterpret_cast<const std::byte*>(part.address_), part.size_};  // NOLINT(performance-no-int-to-ptr)
}

MappedFile map_file(const std::filesystem::path& path) {
  const FileDescriptor file(path, FileDescriptor::Mode::kMap);
  const std::optional<uint64_t> size = file.size();
  if (!size) fail("cannot read {}: not a regular file", path.string());
  if (*size == 0) return {};
  const std::shared_ptr<const void> mapping = file.map(*size);
  return {.bytes = std::span(static_cast<const std::byte*>(mapping.get()), *size), .mapping = mapping};
}

}  // namespace weft::formats
