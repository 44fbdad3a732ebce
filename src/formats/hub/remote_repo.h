#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>

#include "formats/hub/http.h"

namespace weft::formats::hub {

struct RemoteFile {
  std::string name;  ///< Stays inside the repository.
  uint64_t size = 0;
  std::string hash;  ///< In hex: SHA-256 for a large file, git's blob SHA-1 for the rest.
};

struct Listing {
  std::string commit;
  std::map<std::string, RemoteFile> files;
};

/// A model repository on the hub. Refusals throw Error, saying what to do about them.
class RemoteRepo {
 public:
  RemoteRepo(const Settings& settings, std::string id) : settings_(settings), id_(std::move(id)), http_(settings) {}

  /// The files at the head of the main branch.
  [[nodiscard]] Listing list();

  /// Sends a file to `sink` from `first_byte` on, or from its start if the server will not resume.
  void read(const std::string& commit, const RemoteFile& file, uint64_t first_byte, const BodySink& sink);

 private:
  nlohmann::json get_json(const std::string& target);
  void require_success(int status, std::string_view file) const;

  Settings settings_;
  std::string id_;
  HttpClient http_;
};

}  // namespace weft::formats::hub
