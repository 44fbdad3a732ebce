#include "formats/file_descriptor.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#ifdef _WIN32
#define NOMINMAX
#include <io.h>
#include <sys/locking.h>
#include <windows.h>
#else
#include <poll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace weft::formats {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostAtOnce = size_t{1} << 30;  // Windows and macOS count a call's bytes in an int.

// Each of these reports a failure as POSIX does.
#ifdef _WIN32
using Status = struct _stat64;
constexpr int kNoWait = 0, kLockIsHeld = EACCES;

HANDLE handle_of(int file) { return reinterpret_cast<HANDLE>(_get_osfhandle(file)); }

int open_file(const fs::path& path, int flags) {
  return _wopen(path.c_str(), flags | _O_BINARY | _O_NOINHERIT, _S_IREAD | _S_IWRITE);
}
int status_of(int file, Status& status) { return _fstat64(file, &status); }
int64_t seek_file(int file, int64_t offset) { return _lseeki64(file, offset, SEEK_SET); }
int sync_file(int file) { return _commit(file); }
int lock_file(int file) { return _locking(file, _LK_NBLCK, 1); }

bool is_readable(int file) {
  DWORD waiting = 0;
  if (PeekNamedPipe(handle_of(file), nullptr, 0, nullptr, &waiting, nullptr)) return waiting > 0;
  return !_isatty(file);
}

std::shared_ptr<const void> map_bytes(int file, size_t size) {
  const HANDLE mapping = CreateFileMappingW(handle_of(file), nullptr, PAGE_READONLY, 0, 0, nullptr);
  const void* start = mapping ? MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, size) : nullptr;
  if (mapping) CloseHandle(mapping);
  if (start) return {start, UnmapViewOfFile};
  errno = ENOMEM;
  return nullptr;
}
#else
using Status = struct stat;
constexpr int kNoWait = O_NONBLOCK, kLockIsHeld = EWOULDBLOCK;

int open_file(const fs::path& path, int flags) { return open(path.c_str(), flags | O_CLOEXEC, 0666); }
int status_of(int file, Status& status) { return fstat(file, &status); }
int64_t seek_file(int file, int64_t offset) { return lseek(file, offset, SEEK_SET); }
int sync_file(int file) { return fsync(file); }
int lock_file(int file) { return flock(file, LOCK_EX | LOCK_NB); }

bool is_readable(int file) {
  pollfd request{file, POLLIN, 0};
  return poll(&request, 1, 0) > 0;
}

std::shared_ptr<const void> map_bytes(int file, size_t size) {
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  if (start == MAP_FAILED) return nullptr;
  return {start, [size](void* mapped) { munmap(mapped, size); }};
}
#endif

int flags_of(FileDescriptor::Mode mode) {
  using enum FileDescriptor::Mode;
  if (mode == kRead || mode == kMap) return O_RDONLY | (mode == kMap ? kNoWait : 0);
  return O_WRONLY | O_CREAT | (mode == kNew ? O_EXCL : 0);
}

}  // namespace

FileDescriptor::FileDescriptor(const fs::path& path, Mode mode, const fs::path& name)
    : FileDescriptor(-1, name.empty() ? path : name) {
  number_ = open_file(path, flags_of(mode));
  if (number_ >= 0) return;
  if (mode != Mode::kNew) fail_with_errno("open", name_);
  if (errno == ENOENT) fail("cannot write {}: its folder does not exist", name_.string());
  fail_with_errno("write", name_);
}

FileDescriptor FileDescriptor::standard_input() { return {dup(0), "stdin"}; }

FileDescriptor::~FileDescriptor() {
  if (number_ >= 0) close(number_);
}

std::optional<uint64_t> FileDescriptor::size() const {
  Status status{};
  if (status_of(number_, status) != 0) fail_with_errno("read", name_);
  if ((status.st_mode & S_IFMT) != S_IFREG) return std::nullopt;
  return status.st_size;
}

std::shared_ptr<const void> FileDescriptor::map(size_t size) const {
  std::shared_ptr<const void> bytes = map_bytes(number_, size);
  if (!bytes) fail_with_errno("map", name_);
  return bytes;
}

bool FileDescriptor::has_input() const { return is_readable(number_); }

size_t FileDescriptor::read(std::span<char> bytes) const {
  while (true) {
    const auto count = ::read(number_, bytes.data(), std::min(bytes.size(), kMostAtOnce));
    if (count >= 0) return count;
    if (errno != EINTR) fail_with_errno("read", name_);
  }
}

void FileDescriptor::seek(uint64_t offset) const {
  if (seek_file(number_, static_cast<int64_t>(offset)) < 0) fail_with_errno("write", name_);
}

void FileDescriptor::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const auto written = ::write(number_, bytes.data(), std::min(bytes.size(), kMostAtOnce));
    if (written < 0 && errno != EINTR) fail_with_errno("write", name_);
    if (written > 0) bytes.remove_prefix(written);
  }
}

void FileDescriptor::sync() const {
  if (sync_file(number_) != 0) fail_with_errno("write", name_);
}

bool FileDescriptor::try_lock() const {
  if (lock_file(number_) == 0) return true;
  if (errno != kLockIsHeld) fail_with_errno("lock", name_);
  return false;
}

}  // namespace weft::formats
