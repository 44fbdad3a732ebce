// The host does the downloading.
#include "formats/hub.h"

#include "base/not_yet.h"
#include "fetching.h"

namespace weft::formats {

namespace fs = std::filesystem;

fs::path resolve_model(std::string_view name, const DownloadProgress& /*progress*/, const ModelTypeCheck& /*check*/) {
  return name;
}

fs::path resolve_hub_file(const std::string& repo, const std::string& file, const DownloadProgress& /*progress*/) {
  fs::path path = fs::path("/hub") / file;
  if (fs::exists(path)) return path;
  web::wanted_hub_file = repo + ':' + file;
  throw NotYet();
}

}  // namespace weft::formats
