#include "formats/mapped_file.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "formats/file_descriptor.h"

namespace weft::formats {

std::span<const std::byte> FileBytes::view(uint64_t offset, uint64_t size) const {
  const FileBytes part = subspan(offset, size);
  return {reinterpret_cast<const std::byte*>(part.address_), part.size_};  // NOLINT(performance-no-int-to-ptr)
}

MappedFile map_file(const std::filesystem::path& path) {
  const FileDescriptor file(path, O_RDONLY | O_NONBLOCK);  // Opening a pipe must not wait for a writer.
  struct stat status{};
  if (::fstat(file.get(), &status) != 0) fail_with_errno("read", path);
  if (!S_ISREG(status.st_mode)) fail("cannot read {}: not a regular file", path.string());
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return {};

  void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start == MAP_FAILED) fail_with_errno("map", path);
  return {.bytes = std::span(static_cast<const std::byte*>(start), size),
          .mapping = {start, [size](void* mapped) { ::munmap(mapped, size); }}};
}

}  // namespace weft::formats
