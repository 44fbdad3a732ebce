#include "formats/hub.h"

#include <algorithm>

#include "formats/file_checks.h"
#include "formats/hub/download.h"
#include "formats/hub/selection.h"
#include "formats/model_folder.h"
#include "formats/sentence_settings.h"

namespace weft::formats {
namespace {

namespace fs = std::filesystem;
using namespace hub;

struct HubName {
  std::string repo;
  std::string tag;
};

bool is_name_part(std::string_view part) {
  constexpr std::string_view kAllowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
  return !part.empty() && !part.starts_with('.') && part.find_first_not_of(kAllowed) == std::string_view::npos &&
         part.find("--") == std::string_view::npos;
}

// Empty for what can only be a local path.
std::optional<HubName> parse_hub_name(std::string_view name) {
  const size_t colon = name.find(':');
  const std::string_view repo = name.substr(0, colon);
  const size_t slash = repo.find('/');
  if (slash == std::string_view::npos || !is_name_part(repo.substr(0, slash)) ||
      !is_name_part(repo.substr(slash + 1))) {
    return std::nullopt;
  }
  if (colon != std::string_view::npos) return HubName{std::string(repo), std::string(name.substr(colon + 1))};
  for (const std::string_view extension : {".gguf", ".safetensors", ".json", ".pth", ".pt", ".st", ".bin"}) {
    if (name.ends_with(extension)) return std::nullopt;
  }
  return HubName{std::string(repo)};
}

struct CachedModel {
  fs::path path;
  bool complete;  ///< False if the weights are there, but the hub may have more of the tokenizer's files.
};

std::optional<CachedModel> find_cached(const CachedRepo& cache, std::string_view tag) {
  const auto commit = cache.main_commit();
  if (!commit) return std::nullopt;
  const fs::path snapshot = cache.snapshot(*commit);
  const FileNames names = cache.files(*commit);
  const auto all_cached = [&](const std::vector<std::string>& files) {
    return !files.empty() && std::ranges::all_of(files, [&](const std::string& file) { return names.contains(file); });
  };

  if (tag.empty() && has_model_folder(names) && all_cached(weight_files(names, snapshot))) {
    const auto settled = [&](const char* file) { return names.contains(file) || cache.known_absent(*commit, file); };
    const bool embeds = is_encoder(read_config(snapshot).at("model_type").get<std::string>());
    const bool configured = settled(kTokenizerConfigFile) && (!embeds || std::ranges::all_of(kSentenceFiles, settled));
    return CachedModel{snapshot, has_vocabulary(names) && configured};
  }
  const auto shards = choose_gguf(names, tag);
  if (!all_cached(shards)) return std::nullopt;
  return CachedModel{snapshot / shards.front(), true};
}

// Brings one model's files from a listed commit into the cache.
struct ModelDownload {
  RemoteRepo& remote;
  const CachedRepo& cache;
  const Listing& listing;
  const DownloadProgress& progress;
  fs::path snapshot = cache.snapshot(listing.commit);

  fs::path run(std::string_view tag, const ModelTypeCheck& check_model_type) const {
    FileNames names;
    for (const auto& [name, file] : listing.files) names.insert(name);
    const fs::path path = tag.empty() && has_model_folder(names) ? folder(names, check_model_type) : gguf(names, tag);
    cache.set_main_commit(listing.commit);
    return path;
  }

  void fetch(const std::vector<std::string>& files) const {
    for (const std::string& name : files) {
      if (!listing.files.contains(name)) fail("the repository lacks the file {}", name);
    }
    for (const std::string& name : files) download(remote, cache, listing.commit, listing.files.at(name), progress);
  }

  // The weights come last, so that a snapshot which has them has everything.
  fs::path folder(const FileNames& names, const ModelTypeCheck& check_model_type) const {
    fetch({kConfigFile});
    const std::string model_type = read_config(snapshot).at("model_type");
    if (check_model_type) check_model_type(model_type);
    fetch(text_files(names, model_type));
    if (!names.contains(kTokenizerConfigFile)) cache.mark_absent(listing.commit, kTokenizerConfigFile);
    for (const char* file : kSentenceFiles) {
      if (is_encoder(model_type) && !names.contains(file)) cache.mark_absent(listing.commit, file);
    }
    if (const std::string file = weights_or_index(names); !is_weights_file(file)) fetch({file});
    fetch(weight_files(names, snapshot));
    return snapshot;
  }

  fs::path gguf(const FileNames& names, std::string_view tag) const {
    const auto shards = require_gguf(names, tag);
    fetch(shards);
    return snapshot / shards.front();
  }
};

fs::path resolve_hub_name(const HubName& name, const DownloadProgress& progress, const ModelTypeCheck& check) {
  const Settings settings = Settings::from_environment();
  const CachedRepo cache(settings.cache, name.repo);
  const auto cached = find_cached(cache, name.tag);
  if (cached && (cached->complete || settings.offline)) return cached->path;
  if (settings.offline) {
    fail("file not found, it is not cached in {}, and HF_HUB_OFFLINE is set", settings.cache.string());
  }

  RemoteRepo remote(settings, name.repo);
  Listing listing;
  try {
    listing = remote.list();
  } catch (const ConnectionError& error) {
    if (cached) return cached->path;
    fail("file not found, it is not cached, and {}", error.what());
  }
  return ModelDownload{remote, cache, listing, progress}.run(name.tag, check);
}

}  // namespace

fs::path resolve_model(std::string_view name, const DownloadProgress& progress,
                       const ModelTypeCheck& check_model_type) try {
  if (fs::exists(name)) return name;
  const auto hub_name = parse_hub_name(name);
  if (!hub_name) fail("{}: file not found", name);
  return blaming(name, [&] {
    // RWKV's repositories hold many models, each in a file that needs no other.
    if (hub_name->tag.ends_with(".pth") || hub_name->tag.ends_with(".st"))
      return resolve_hub_file(hub_name->repo, hub_name->tag, progress);
    return resolve_hub_name(*hub_name, progress, check_model_type);
  });
} catch (const fs::filesystem_error& error) {
  fail("cannot use {}: {}", error.path1().string(), error.code().message());
}

}  // namespace weft::formats
