#include "formats/hub/remote_repo.h"

#include "formats/file_checks.h"
#include "formats/hub/checksum.h"
#include "formats/json_text.h"

namespace weft::formats::hub {
namespace {

using nlohmann::json;

constexpr size_t kMaxAnswerBytes = 32 << 20;
constexpr int kMaxPages = 200;

std::string string_member(const json& object, std::string_view key) {
  const json& value = member(object, key);
  return value.is_string() ? value.get<std::string>() : "";
}

// Folders, and names that would leave the cache, are left out.
void add_files(Listing& listing, const json& page) {
  if (!page.is_array()) fail("the hub's file list is not a JSON array");
  for (const json& entry : page) {
    const std::string name = string_member(entry, "path");
    const json& size = member(entry, "size");
    if (string_member(entry, "type") != "file" || !stays_inside_folder(name) || !size.is_number_unsigned()) continue;
    const json& large = member(entry, "lfs");
    listing.files[name] = {name, size.get<uint64_t>(), string_member(large.is_object() ? large : entry, "oid")};
  }
}

// From `<URL?QUERY>; rel="next"`, takes "?QUERY" alone, so that the next request goes to the same endpoint.
std::string next_page_query(const std::string& link) {
  const size_t end = link.find(">; rel=\"next\"");
  const size_t start = end == std::string::npos ? end : link.rfind('?', end);
  return start == std::string::npos ? "" : link.substr(start, end - start);
}

}  // namespace

Listing RemoteRepo::list() {
  Listing listing{.commit = string_member(get_json(fmt::format("/api/models/{}/revision/main", id_)), "sha")};
  if (!is_hash(listing.commit)) fail("the hub named no valid commit");
  std::string query = "?recursive=true";
  for (int page = 0; !query.empty(); ++page) {
    if (page == kMaxPages) fail("the hub's file list has more than {} pages", kMaxPages);
    add_files(listing, get_json(fmt::format("/api/models/{}/tree/{}{}", id_, listing.commit, query)));
    query = next_page_query(http_.header("Link"));
  }
  return listing;
}

void RemoteRepo::read(const std::string& commit, const RemoteFile& file, uint64_t first_byte, const BodySink& sink) {
  const HttpRequest request{.target = fmt::format("/{}/resolve/{}/{}", id_, commit, escape_url_path(file.name)),
                            .first_byte = first_byte,
                            .timeout = settings_.download_timeout};
  const int status = http_.get(request, [&](uint64_t offset, std::string_view piece) {
    if (offset == 0 && is_web_page(piece)) fail("the server sent a web page in place of {}", file.name);
    if (offset + piece.size() > file.size) fail("the server sent more than the {} bytes of {}", file.size, file.name);
    sink(offset, piece);
  });
  require_success(status, file.name);
}

json RemoteRepo::get_json(const std::string& target) {
  std::string body;
  const int status =
      http_.get({.target = target, .timeout = settings_.listing_timeout}, [&](uint64_t, std::string_view piece) {
        if (body.size() > kMaxAnswerBytes) fail("the hub's answer is over {} MiB", kMaxAnswerBytes >> 20);
        body += piece;
      });
  require_success(status, {});
  if (is_web_page(body)) {
    fail("{} sent a web page in place of a file list; check HF_ENDPOINT and any proxy", settings_.endpoint);
  }
  return blaming(settings_.endpoint, [&] { return parse_json(body); });
}

// `file` is empty for a request about the whole repository. The hub answers 401 for a repository that does not
// exist too, so as not to reveal private ones.
void RemoteRepo::require_success(int status, std::string_view file) const {
  if (status == 200 || status == 206) return;
  const char* token_advice = settings_.token.empty() ? "set HF_TOKEN" : "check that your token is valid and has access";
  if (file.empty() && (status == 401 || status == 404)) {
    fail("file not found, and the hub shows no such repository (HTTP {}); if it is private, {}", status, token_advice);
  }
  const std::string_view subject = file.empty() ? "the file list" : file;
  if (status == 401 || status == 403) {
    fail("the hub refused {} (HTTP {}); if the model is gated, accept its terms at {}/{} and {}", subject, status,
         settings_.endpoint, id_, token_advice);
  }
  if (status == 404) fail("the hub does not have {} (HTTP 404)", subject);
  if (status == 429) fail("the hub is limiting requests (HTTP 429); try again later");
  if (status >= 500) fail<ConnectionError>("the hub failed to send {} (HTTP {})", subject, status);
  fail("the hub answered HTTP {} for {}", status, subject);
}

}  // namespace weft::formats::hub
