// A tokenizer.json, through the `tokenizers` crate.
#include "text/tokenizer.h"

#include <array>
#include <cstring>

#include "text/bridge_call.h"
#include "text/spellings.h"

namespace weft::text {
namespace {

constexpr std::string_view kReplacement = "\uFFFD";

class CrateTokenizer final : public Tokenizer::Engine {
 public:
  explicit CrateTokenizer(std::string_view json)
      : handle_(open_tokenizer(call_bridge(kUnreadableTokenizer, weft_tokenizer_upgrade, lend(json)))) {}

  std::vector<int32_t> encode(std::string_view text, EncodeOptions options) const override {
    const std::string packed = call_bridge("cannot tokenize the text", weft_tokenizer_encode, handle_.get(), lend(text),
                                           options.post_process, options.match_special);
    std::vector<int32_t> ids(packed.size() / sizeof(int32_t));
    if (!ids.empty()) std::memcpy(ids.data(), packed.data(), packed.size());
    return ids;
  }

  std::string bytes(int32_t id, bool opens_text) const override {
    const std::array twice = {static_cast<uint32_t>(id), static_cast<uint32_t>(id)};
    std::string alone = decode(std::span(twice).first(1));
    if (alone.find(kReplacement) != std::string::npos) {  // The token may not be whole characters.
      const std::string spelt = spelling(id);
      if (const auto byte = fallback_byte(spelt)) return {*byte};
      if (const auto bytes = from_byte_letters(spelt)) return *bytes;
    }
    if (opens_text) return alone;
    // Decoders treat the first token apart, so the second copy shows how it reads within a text.
    return decode(twice).erase(0, alone.size());
  }

  std::string spelling(int32_t id) const override {
    return call_bridge("cannot look up a token", weft_tokenizer_spelling, handle_.get(), static_cast<uint32_t>(id));
  }

  std::optional<int32_t> find(std::string_view spelling) const override {
    const int64_t id = weft_tokenizer_find(handle_.get(), lend(spelling));
    return id < 0 ? std::nullopt : std::optional(static_cast<int32_t>(id));
  }

 private:
  std::string decode(std::span<const uint32_t> ids) const {
    return call_bridge("cannot decode tokens", weft_tokenizer_decode, handle_.get(), ids.data(), ids.size());
  }

  TokenizerHandle handle_;
};

}  // namespace

Tokenizer Tokenizer::from_json(std::string_view json) { return Tokenizer(std::make_shared<CrateTokenizer>(json)); }

}  // namespace weft::text
