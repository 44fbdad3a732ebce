#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace weft::formats {

/// Bytes of a file, or of memory. In a browser a file is larger than the address space, and only what is viewed is
/// fetched. So a reader views no more than it needs, and keeps no view.
class FileBytes {
 public:
  FileBytes() = default;
  FileBytes(uint64_t address, uint64_t size) : address_(address), size_(size) {}
  FileBytes(std::span<const std::byte> memory) : FileBytes(reinterpret_cast<uintptr_t>(memory.data()), memory.size()) {}
  FileBytes(const std::vector<std::byte>& memory) : FileBytes(std::span(memory)) {}

  /// Equal where the bytes are the very same.
  [[nodiscard]] uint64_t address() const { return address_; }
  [[nodiscard]] uint64_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  /// Cut short where the bytes end.
  [[nodiscard]] FileBytes subspan(uint64_t offset, uint64_t size = UINT64_MAX) const {
    offset = std::min(offset, size_);
    return {address_ + offset, std::min(size, size_ - offset)};
  }

  /// In a browser these throw NotYet for bytes that have yet to arrive.
  [[nodiscard]] std::span<const std::byte> view(uint64_t offset = 0, uint64_t size = UINT64_MAX) const;
  [[nodiscard]] std::string_view text(uint64_t offset = 0, uint64_t size = UINT64_MAX) const {
    const std::span<const std::byte> bytes = view(offset, size);
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }

 private:
  uint64_t address_ = 0, size_ = 0;
};

}  // namespace weft::formats
