#include "formats/atomic_file.h"

#include <array>
#include <cstdio>
#include <memory>
#include <random>

namespace weft::formats {
namespace {

namespace fs = std::filesystem;

// Whoever takes a name out owns it.
std::array<std::atomic<std::string*>, 16> unfinished;

}  // namespace

AtomicFile::Partial::Partial(fs::path whole)
    : whole(std::move(whole)), path(fmt::format("{}.{:08x}.partial", this->whole.string(), std::random_device()())) {
  auto name = std::make_unique<std::string>(path.string());
  for (auto& entry : unfinished) {
    if (std::string* vacant = nullptr; !entry.compare_exchange_strong(vacant, name.get())) continue;
    std::ignore = name.release();
    listing = &entry;
    return;
  }
}

AtomicFile::Partial::~Partial() {
  ::unlink(path.c_str());
  if (listing != nullptr) delete listing->exchange(nullptr);
}

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)) {
  std::error_code absent;
  const fs::file_status old = fs::status(path_, absent);
  if (fs::is_directory(old)) fail("cannot write {}: it is a folder", path_.string());
  if (fs::exists(old) && !fs::is_regular_file(old)) {
    file_.emplace(path_, O_WRONLY);
    return;
  }
  partial_.emplace(fs::exists(old) ? fs::canonical(path_) : path_);
  try {
    file_.emplace(partial_->path, O_WRONLY | O_CREAT | O_EXCL);
  } catch (const Error&) {
    if (errno == ENOENT) fail("cannot write {}: its folder does not exist", path_.string());
    fail_with_errno("write", path_);
  }
  // A private file stays private.
  if (fs::exists(old)) fs::permissions(partial_->path, old.permissions() & fs::perms::all, absent);
}

void AtomicFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file_->get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_with_errno("write", path_);
    if (written > 0) bytes.remove_prefix(written);
  }
}

void AtomicFile::commit() {
  if (partial_ && (::fsync(file_->get()) != 0 || std::rename(partial_->path.c_str(), partial_->whole.c_str()) != 0))
    fail_with_errno("write", path_);
}

void AtomicFile::discard_all() noexcept {
  for (auto& entry : unfinished) {
    if (const std::string* name = entry.exchange(nullptr)) ::unlink(name->c_str());
  }
}

}  // namespace weft::formats
