#include "base/fail.h"
#include "formats/hub.h"
#include "formats/hub/download.h"

namespace weft::formats {

std::filesystem::path resolve_hub_file(const std::string& repo, const std::string& file,
                                       const DownloadProgress& progress) try {
  const hub::Settings settings = hub::Settings::from_environment();
  const hub::CachedRepo cache(settings.cache, repo);
  if (const auto commit = cache.main_commit(); commit && cache.files(*commit).contains(file))
    return cache.snapshot(*commit) / file;
  if (settings.offline) fail("it is not cached in {}, and HF_HUB_OFFLINE is set", settings.cache.string());

  hub::RemoteRepo remote(settings, repo);
  const hub::Listing listing = remote.list();
  if (!listing.files.contains(file)) fail("the repository lacks the file {}", file);
  hub::download(remote, cache, listing.commit, listing.files.at(file), progress);
  cache.set_main_commit(listing.commit);
  return cache.snapshot(listing.commit) / file;
} catch (const std::filesystem::filesystem_error& error) {
  fail("cannot use {}: {}", error.path1().string(), error.code().message());
}

}  // namespace weft::formats
