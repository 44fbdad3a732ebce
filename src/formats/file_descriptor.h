#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "base/fail.h"

namespace weft::formats {

/// Throws Error for the system call that has just failed, as "cannot ACTION PATH: cause".
[[noreturn]] inline void fail_with_errno(std::string_view action, const std::filesystem::path& path) {
  const int cause = errno;
  fail("cannot {} {}: {}", action, path.string(),
       cause == ENOENT ? "file not found" : std::generic_category().message(cause));
}

/// An open file, closed on destruction.
class FileDescriptor {
 public:
  FileDescriptor(const std::filesystem::path& path, int flags) : fd_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {
    if (fd_ < 0) fail_with_errno("open", path);
  }
  ~FileDescriptor() { ::close(fd_); }
  FileDescriptor(const FileDescriptor&) = delete;
  FileDescriptor& operator=(const FileDescriptor&) = delete;

  [[nodiscard]] int get() const { return fd_; }

 private:
  int fd_;
};

}  // namespace weft::formats
