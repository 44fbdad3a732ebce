// The two hashes by which the hub names files.
#pragma once

#include <string>
#include <string_view>

namespace weft::formats::hub {

/// Whether the text is a SHA-1 or a SHA-256 in lower-case hex, and so is safe as a file name.
[[nodiscard]] bool is_hash(std::string_view text);

[[nodiscard]] std::string sha256(std::string_view content);
[[nodiscard]] std::string git_blob_sha1(std::string_view content);

/// Checks against whichever of the two has the length of `hash`.
[[nodiscard]] bool matches_hash(std::string_view content, std::string_view hash);

}  // namespace weft::formats::hub
