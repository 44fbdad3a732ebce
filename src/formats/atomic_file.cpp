#include "formats/atomic_file.h"

#include <sys/stat.h>

#include <cstdio>
#include <random>

namespace weft::formats {

AtomicFile::AtomicFile(std::filesystem::path path)
    : path_(std::move(path)),
      partial_(fmt::format("{}.{:08x}.partial", path_.string(), std::random_device()())),
      file_(partial_, O_WRONLY | O_CREAT | O_EXCL) {
  // A private file stays private.
  if (struct stat old{}; ::stat(path_.c_str(), &old) == 0) ::fchmod(file_.get(), old.st_mode & 0777);
}

AtomicFile::~AtomicFile() { ::unlink(partial_.c_str()); }

void AtomicFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file_.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_with_errno("write", path_);
    if (written > 0) bytes.remove_prefix(written);
  }
}

void AtomicFile::commit() {
  if (::fsync(file_.get()) != 0 || std::rename(partial_.c_str(), path_.c_str()) != 0) fail_with_errno("write", path_);
}

}  // namespace weft::formats
