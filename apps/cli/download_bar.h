#pragma once

#include "formats/hub.h"

namespace weft::cli {

/// Shows downloads on stderr: a progress bar on a terminal, and otherwise a line for each file.
[[nodiscard]] formats::DownloadProgress download_bar();

}  // namespace weft::cli
