// The calls on files that the standard library lacks, on POSIX and on Windows.
#pragma once

#include <cerrno>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <system_error>

#include "base/fail.h"

namespace weft::formats {

/// Throws Error for the system call that has just failed, as "cannot ACTION PATH: cause".
[[noreturn]] inline void fail_with_errno(std::string_view action, const std::filesystem::path& path) {
  const int cause = errno;
  fail("cannot {} {}: {}", action, path.string(),
       cause == ENOENT ? "file not found" : std::generic_category().message(cause));
}

/// An open file, closed on destruction. Failures throw Error.
class FileDescriptor {
 public:
  enum class Mode : uint8_t {
    kRead,
    kMap,    ///< Reads, and does not wait for a pipe to have a writer.
    kWrite,  ///< Makes the file, or keeps what it holds.
    kNew,    ///< Makes the file, which must not exist.
  };

  /// Errors call the file `name`, if there is one.
  FileDescriptor(const std::filesystem::path& path, Mode mode, const std::filesystem::path& name = {});
  [[nodiscard]] static FileDescriptor standard_input();
  FileDescriptor(const FileDescriptor&) = delete;
  FileDescriptor& operator=(const FileDescriptor&) = delete;
  ~FileDescriptor();

  /// Unset for all but a regular file.
  [[nodiscard]] std::optional<uint64_t> size() const;
  /// The first `size` bytes, read-only. They outlive this object.
  [[nodiscard]] std::shared_ptr<const void> map(size_t size) const;

  /// Whether read() would return at once.
  [[nodiscard]] bool has_input() const;
  /// Waits for some bytes and returns their count, which is 0 at the end.
  [[nodiscard]] size_t read(std::span<char> bytes) const;

  void seek(uint64_t offset) const;
  void write(std::string_view bytes) const;
  /// Waits until what was written is on the disk.
  void sync() const;

  /// Takes the lock that Python's filelock does, until the file is closed. False if another holds it.
  [[nodiscard]] bool try_lock() const;

 private:
  FileDescriptor(int number, std::filesystem::path name) : number_(number), name_(std::move(name)) {}

  int number_;
  std::filesystem::path name_;
};

}  // namespace weft::formats
