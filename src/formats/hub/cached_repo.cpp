#include "formats/hub/cached_repo.h"

#include <fstream>
#include <random>

#include "formats/file_descriptor.h"
#include "formats/hub/checksum.h"

namespace weft::formats::hub {

namespace fs = std::filesystem;

CachedRepo::CachedRepo(const fs::path& cache, std::string id) {
  const std::string name = "models--" + id.replace(id.find('/'), 1, "--");
  folder_ = cache / name;
  locks_ = cache / ".locks" / name;
}

std::optional<std::string> CachedRepo::main_commit() const {
  std::string commit;
  std::ifstream(folder_ / "refs" / "main") >> commit;
  if (!is_hash(commit) || !fs::is_directory(snapshot(commit))) return std::nullopt;
  return commit;
}

void CachedRepo::set_main_commit(const std::string& commit) const {
  if (main_commit() == commit) return;
  const fs::path scratch = scratch_path(), ref = folder_ / "refs" / "main";
  fs::create_directories(ref.parent_path());
  if (!(std::ofstream(scratch) << commit << std::flush)) {
    const int cause = errno;
    fs::remove(scratch);
    errno = cause;
    fail_with_errno("write", ref);
  }
  fs::rename(scratch, ref);
}

std::set<std::string> CachedRepo::files(const std::string& commit) const {
  const fs::path root = snapshot(commit);
  std::set<std::string> names;
  for (const auto& entry : fs::recursive_directory_iterator(root)) {
    if (entry.is_regular_file()) names.insert(entry.path().lexically_relative(root).generic_string());
  }
  return names;
}

bool CachedRepo::holds(const std::string& commit, const std::string& name, uint64_t size) const {
  const fs::path path = snapshot(commit) / name;
  return fs::is_regular_file(path) && fs::file_size(path) == size;
}

void CachedRepo::link(const std::string& commit, const std::string& name, const std::string& hash) const {
  const fs::path scratch = scratch_path(), path = snapshot(commit) / name;
  fs::create_directories(path.parent_path());
  fs::create_symlink(blob(hash).lexically_relative(path.parent_path()), scratch);
  fs::rename(scratch, path);
}

bool CachedRepo::known_absent(const std::string& commit, const std::string& name) const {
  return fs::exists(folder_ / ".no_exist" / commit / name);
}

void CachedRepo::mark_absent(const std::string& commit, const std::string& name) const {
  const fs::path marker = folder_ / ".no_exist" / commit / name;
  fs::create_directories(marker.parent_path());
  const FileDescriptor created(marker, FileDescriptor::Mode::kWrite);
}

fs::path CachedRepo::scratch_path() const {
  std::random_device random;
  return folder_ / fmt::format(".scratch-{:08x}{:08x}", random(), random());
}

}  // namespace weft::formats::hub
