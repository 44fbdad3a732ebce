#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>

namespace weft::formats::hub {

/// One repository in the cache that huggingface_hub uses:
///
///     models--OWNER--REPO/blobs/HASH               a file's content
///     models--OWNER--REPO/snapshots/COMMIT/NAME    a relative link to the blob
///     models--OWNER--REPO/refs/main                the commit, with no line end
///     models--OWNER--REPO/.no_exist/COMMIT/NAME    says that the commit has no such file
///     .locks/models--OWNER--REPO/HASH.lock         flocked while the blob downloads
///
/// Each change is one rename, so readers need no lock.
class CachedRepo {
 public:
  CachedRepo(const std::filesystem::path& cache, std::string id);

  [[nodiscard]] std::filesystem::path blob(const std::string& hash) const { return folder_ / "blobs" / hash; }
  [[nodiscard]] std::filesystem::path lock(const std::string& hash) const { return locks_ / (hash + ".lock"); }
  [[nodiscard]] std::filesystem::path snapshot(const std::string& commit) const {
    return folder_ / "snapshots" / commit;
  }

  [[nodiscard]] std::optional<std::string> main_commit() const;
  void set_main_commit(const std::string& commit) const;

  /// The snapshot's names whose content is there.
  [[nodiscard]] std::set<std::string> files(const std::string& commit) const;
  [[nodiscard]] bool holds(const std::string& commit, const std::string& name, uint64_t size) const;
  void link(const std::string& commit, const std::string& name, const std::string& hash) const;

  [[nodiscard]] bool known_absent(const std::string& commit, const std::string& name) const;
  void mark_absent(const std::string& commit, const std::string& name) const;

 private:
  [[nodiscard]] std::filesystem::path scratch_path() const;

  std::filesystem::path folder_;
  std::filesystem::path locks_;
};

}  // namespace weft::formats::hub
