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
  std::error_code gone;
  fs::remove(path, gone);
  if (listing != nullptr) delete listing->exchange(nullptr);
}

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)) {
  std::error_code absent;
  const fs::file_status old = fs::status(path_, absent);
  if (fs::is_directory(old)) fail("cannot write {}: it is a folder", path_.string());
  if (fs::exists(old) && !fs::is_regular_file(old)) {
    file_.emplace(path_, FileDescriptor::Mode::kWrite);
    return;
  }
  partial_.emplace(fs::exists(old) ? fs::canonical(path_) : path_);
  file_.emplace(partial_->path, FileDescriptor::Mode::kNew, path_);
  // A private file stays private.
  if (fs::exists(old)) fs::permissions(partial_->path, old.permissions() & fs::perms::all, absent);
}

void AtomicFile::append(std::string_view bytes) { file_->write(bytes); }

void AtomicFile::commit() {
  if (!partial_) return;
  file_->sync();
  file_.reset();  // Windows renames no open file.
  std::error_code error;
  fs::rename(partial_->path, partial_->whole, error);
  if (error) fail("cannot write {}: {}", path_.string(), error.message());
}

void AtomicFile::discard_all() noexcept {
  for (auto& entry : unfinished) {
    if (const std::string* name = entry.exchange(nullptr)) std::remove(name->c_str());
  }
}

}  // namespace weft::formats
