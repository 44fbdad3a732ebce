#pragma once

#include "formats/hub.h"
#include "formats/hub/cached_repo.h"
#include "formats/hub/remote_repo.h"

namespace weft::formats::hub {

/// Puts a file in the commit's snapshot. Its blob appears only once it is whole and its hash is right; an interrupted
/// download resumes, and one that another process is running is waited for.
void download(RemoteRepo& remote, const CachedRepo& cache, const std::string& commit, const RemoteFile& file,
              const DownloadProgress& progress);

}  // namespace weft::formats::hub
