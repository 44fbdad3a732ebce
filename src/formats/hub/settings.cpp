#include "formats/hub/settings.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <regex>

#include "base/fail.h"
#include "formats/letter_case.h"

namespace weft::formats::hub {
namespace {

namespace fs = std::filesystem;

// The first of the variables that is set and not empty.
std::string variable(std::initializer_list<const char*> names, std::string fallback = {}) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value && *value) return value;
  }
  return fallback;
}

// $NAME and ${NAME}, which stay as they are unless set. Files of variables are not read by a shell.
std::string with_variables(std::string path) {
  static const std::regex kVariable(R"(\$(\w+)|\$\{(\w+)\})");
  std::string done;
  for (std::smatch found; std::regex_search(path, found, kVariable); path = found.suffix())
    done += found.prefix().str() + variable({(found.str(1) + found.str(2)).c_str()}, found.str());
  return done + path;
}

fs::path path_variable(std::initializer_list<const char*> names, const fs::path& fallback) {
  std::string path = variable(names, fallback.string());
  if (path == "~" || path.starts_with("~/")) path.replace(0, 1, variable({"HOME", "USERPROFILE"}, "."));
  return with_variables(path);
}

bool flag_variable(std::initializer_list<const char*> names) {
  const std::string value = lower_case(variable(names));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

std::chrono::seconds timeout_variable(const char* name) {
  constexpr double kLongest = 30'000;  // libcurl keeps its stall limit in 16 bits.
  std::string text = variable({name}, "0");
  if (text == "0") text = "10";
  char* end = nullptr;
  const double seconds = std::strtod(text.c_str(), &end);
  if (*end != '\0' || !(seconds > 0)) fail("{} must be a positive number of seconds, not {:?}", name, text);
  return std::chrono::seconds(std::lround(std::ceil(std::min(seconds, kLongest))));
}

std::string read_token(const fs::path& token_file) {
  if (flag_variable({"HF_HUB_DISABLE_IMPLICIT_TOKEN"})) return {};
  std::string token = variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"});
  if (token.empty()) std::ifstream(token_file) >> token;
  // Line ends and byte-order marks are no part of a token, and must not reach a header.
  std::erase_if(token, [](unsigned char c) { return c <= ' ' || c > '~'; });
  return token;
}

// A libcurl that was packed with weft knows only the certificates of the machine that built it.
std::string system_certificates() {
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (std::ifstream(path)) return path;
  }
  return {};
}

}  // namespace

Settings Settings::from_environment() {
  const fs::path home = path_variable({"HF_HOME"}, path_variable({"XDG_CACHE_HOME"}, "~/.cache") / "huggingface");
  std::string endpoint = variable({"HF_ENDPOINT"}, "https://huggingface.co");
  while (endpoint.ends_with('/')) endpoint.pop_back();
  return {.cache = path_variable({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, home / "hub"),
          .endpoint = endpoint,
          .token = read_token(path_variable({"HF_TOKEN_PATH"}, home / "token")),
          .ca_bundle = variable({"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}, system_certificates()),
          .offline = flag_variable({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"}),
          .listing_timeout = timeout_variable("HF_HUB_ETAG_TIMEOUT"),
          .download_timeout = timeout_variable("HF_HUB_DOWNLOAD_TIMEOUT")};
}

}  // namespace weft::formats::hub
