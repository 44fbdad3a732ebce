#include "formats/hub/download.h"

#include <algorithm>
#include <thread>

#include "formats/file_descriptor.h"
#include "formats/hub/checksum.h"
#include "formats/mapped_file.h"

namespace weft::formats::hub {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr int kMaxFruitlessTries = 3;

uint64_t size_on_disk(const fs::path& path) {
  std::error_code missing;
  const uint64_t size = fs::file_size(path, missing);
  return missing ? 0 : size;
}

struct BlobDownload {
  RemoteRepo& remote;
  const std::string& commit;
  const RemoteFile& file;
  const DownloadProgress& progress;
  fs::path blob;
  fs::path partial = blob.string() + ".incomplete";

  void run(const fs::path& lock_path) const {
    const FileDescriptor lock(lock_path, FileDescriptor::Mode::kWrite);
    const bool waited = wait_for(lock);
    const bool missing = !fs::exists(blob) || size_on_disk(blob) != file.size;
    if (missing) {
      fetch_verified();
      fs::rename(partial, blob);
    }
    if (progress && (missing || waited)) progress(file.name, file.size, file.size);
  }

  // The full count is kept for the last call, when the blob is in place.
  void report(uint64_t done) const {
    if (progress && done < file.size) progress(file.name, done, file.size);
  }

  // Polls, so as to show the other process's progress and to let the caller cancel. Returns whether there was one.
  bool wait_for(const FileDescriptor& lock) const {
    bool waited = false;
    for (; !lock.try_lock(); waited = true) {
      report(size_on_disk(partial));
      std::this_thread::sleep_for(100ms);
    }
    return waited;
  }

  void fetch_verified() const {
    const bool resumed = size_on_disk(partial) > 0;
    fetch_rest();
    if (matches_hash(map_file(partial).text(), file.hash)) return;
    fs::remove(partial);
    if (!resumed) fail("{} arrived corrupt: its checksum is wrong", file.name);
    fetch_verified();  // The part from an earlier run may be to blame.
  }

  void require_space() const {
    const uint64_t needed = file.size - std::min(size_on_disk(partial), file.size);
    const uint64_t available = fs::space(blob.parent_path()).available;
    if (needed > available) {
      fail("not enough disk space for {}: it needs {} MiB, and {} has {} MiB free; HF_HOME moves the cache", file.name,
           needed >> 20, blob.parent_path().string(), available >> 20);
    }
  }

  // Reconnects for as long as that makes the file longer.
  void fetch_rest() const {
    require_space();
    const FileDescriptor out(partial, FileDescriptor::Mode::kWrite);
    const auto store = [&](uint64_t offset, std::string_view piece) {
      out.seek(offset);
      out.write(piece);
      report(offset + piece.size());
    };
    int fruitless_tries = 0;
    for (uint64_t had; (had = size_on_disk(partial)) < file.size;) {
      report(had);
      try {
        remote.read(commit, file, had, store);
        if (size_on_disk(partial) < file.size) fail<ConnectionError>("the server ended the file early");
      } catch (const ConnectionError& error) {
        fruitless_tries = size_on_disk(partial) > had ? 0 : fruitless_tries + 1;
        if (fruitless_tries == kMaxFruitlessTries) {
          fail("{} stopped at {} of {} bytes: {}; run again to resume", file.name, had, file.size, error.what());
        }
        std::this_thread::sleep_for(250ms * fruitless_tries);
      }
    }
    out.sync();
  }
};

}  // namespace

void download(RemoteRepo& remote, const CachedRepo& cache, const std::string& commit, const RemoteFile& file,
              const DownloadProgress& progress) {
  if (cache.holds(commit, file.name, file.size)) return;
  if (!is_hash(file.hash)) {
    fail("the hub withholds the checksum of {}; if the model is gated, accept its terms and set HF_TOKEN", file.name);
  }
  const fs::path blob = cache.blob(file.hash), lock = cache.lock(file.hash);
  fs::create_directories(blob.parent_path());
  fs::create_directories(lock.parent_path());
  BlobDownload{remote, commit, file, progress, blob}.run(lock);
  cache.link(commit, file.name, file.hash);
}

}  // namespace weft::formats::hub
