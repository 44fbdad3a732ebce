#pragma once

#include <chrono>
#include <filesystem>
#include <string>

namespace weft::formats::hub {

/// What the HF_* variables say, with huggingface_hub's defaults.
struct Settings {
  std::filesystem::path cache;
  std::string endpoint;   ///< With no slash at the end.
  std::string token;      ///< Empty for none.
  std::string ca_bundle;  ///< Empty for libcurl's own.
  bool offline = false;
  std::chrono::seconds listing_timeout;
  std::chrono::seconds download_timeout;

  [[nodiscard]] static Settings from_environment();
};

}  // namespace weft::formats::hub
