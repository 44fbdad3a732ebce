#include "kernels/tunings.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <mutex>

#include "base/fail.h"
#include "gpu/device.h"

namespace weft::kernels {
namespace {

namespace fs = std::filesystem;

fs::path cache_file() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  if (home == nullptr) home = std::getenv("USERPROFILE");
  return (cache != nullptr ? fs::path(cache) : fs::path(home != nullptr ? home : ".") / ".cache") / "weft" /
         "tunings.tsv";
}

std::string this_device() {
  const DeviceInfo& info = gpu::capabilities().info;
  return fmt::format("{}, {}, {}", info.name, info.driver, fmt::join(info.features, " "));
}

/// Lines are a device, a problem and a tiling, between tabs. The last one for a problem holds.
std::map<std::string, std::string> read_winners() {
  std::map<std::string, std::string> winners;
  const std::string prefix = this_device() + '\t';
  std::ifstream file(cache_file());
  for (std::string line; std::getline(file, line);) {
    const size_t tab = line.find('\t', prefix.size());
    if (line.starts_with(prefix) && tab != line.npos)
      winners[line.substr(prefix.size(), tab - prefix.size())] = line.substr(tab + 1);
  }
  return winners;
}

std::mutex mutex;

std::map<std::string, std::string>& winners() {
  static auto known = read_winners();
  return known;
}

}  // namespace

const Variant& best_known(const Variants& variants) {
  const std::scoped_lock lock(mutex);
  const auto winner = winners().find(variants.problem);
  if (winner == winners().end()) return variants.list[0];
  const auto found = std::ranges::find(variants.list, winner->second, &Variant::label);
  return found != variants.list.end() ? *found : variants.list[0];
}

bool is_remembered(const std::string& problem) {
  const std::scoped_lock lock(mutex);
  return winners().contains(problem);
}

void remember(const std::string& problem, const std::string& winner) {
  const std::scoped_lock lock(mutex);
  winners()[problem] = winner;
  const fs::path path = cache_file();
  std::error_code ignored;  // It shows when the file fails to open.
  fs::create_directories(path.parent_path(), ignored);
  std::ofstream file(path, std::ios::app);
  file << fmt::format("{}\t{}\t{}\n", this_device(), problem, winner) << std::flush;
  if (!file) fail("cannot write {}", path.string());
}

}  // namespace weft::kernels
