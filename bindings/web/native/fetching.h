// A model's large files stay with the host. To view bytes that are not here notes them as wanted, and throws NotYet.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace weft::web {

/// Files are numbered from 0 in the order of these calls.
void add_remote_file(const std::filesystem::path& path, uint64_t size);

struct Wanted {
  uint32_t file;
  uint64_t offset, size;
};

/// What has been missed since the last call.
[[nodiscard]] std::vector<Wanted> take_wanted();
[[nodiscard]] uint64_t wanted_bytes();

/// Where the host must put these bytes.
[[nodiscard]] std::span<std::byte> room_for(const Wanted& wanted);

/// From now on, a miss wants the megabytes around it too.
void read_ahead();

/// Frees what has not been viewed since the last call.
void drop_unviewed();
void drop_all();

/// Goes on with what parallel_for_then() has put off, until `enough()`. True once it is all done.
bool resume_put_off(bool (*enough)());
void forget_put_off();

/// Small files of other repositories are missed in the same way. This is the latest as `owner/repo:file`, and the host
/// puts it in /hub.
inline std::string wanted_hub_file;

}  // namespace weft::web
