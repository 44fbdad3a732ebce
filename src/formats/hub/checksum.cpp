#include "formats/hub/checksum.h"

#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <memory>

#include "base/fail.h"

namespace weft::formats::hub {
namespace {

constexpr size_t kSha1Digits = 40;
constexpr size_t kSha256Digits = 64;

std::string hex_digest(const EVP_MD* algorithm, std::string_view prefix, std::string_view content) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  unsigned char digest[EVP_MAX_MD_SIZE];
  unsigned size = 0;
  const bool done = context && EVP_DigestInit_ex(context.get(), algorithm, nullptr) &&
                    EVP_DigestUpdate(context.get(), prefix.data(), prefix.size()) &&
                    EVP_DigestUpdate(context.get(), content.data(), content.size()) &&
                    EVP_DigestFinal_ex(context.get(), digest, &size);
  if (!done) fail("OpenSSL failed to compute a checksum");
  return fmt::format("{:02x}", fmt::join(digest, digest + size, ""));
}

}  // namespace

bool is_hash(std::string_view text) {
  return (text.size() == kSha1Digits || text.size() == kSha256Digits) &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string sha256(std::string_view content) { return hex_digest(EVP_sha256(), {}, content); }

std::string git_blob_sha1(std::string_view content) {
  return hex_digest(EVP_sha1(), fmt::format("blob {}", content.size()) + '\0', content);
}

bool matches_hash(std::string_view content, std::string_view hash) {
  return hash == (hash.size() == kSha256Digits ? sha256(content) : git_blob_sha1(content));
}

}  // namespace weft::formats::hub
