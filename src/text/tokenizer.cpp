#include "text/tokenizer.h"

#include <array>
#include <cstring>

#include "text/bridge_call.h"

namespace weft::text {
namespace {

constexpr std::string_view kReplacement = "\uFFFD";
constexpr std::string_view kUnreadable = "cannot read the tokenizer";

// Byte-level BPE spells a printable Latin-1 byte as itself, and the other 68 as U+0100 onwards, in order.
constexpr auto kByteOfLetter = [] {
  std::array<char, 256 + 68> bytes{};
  for (int byte = 0, moved = 256; byte < 256; ++byte) {
    const bool printable = (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
    bytes[printable ? byte : moved++] = static_cast<char>(byte);
  }
  return bytes;
}();

// The bytes of a token that is not whole characters: SentencePiece's "<0xE2>", or byte-level letters.
std::string partial_bytes(const std::string& spelling) {
  if (spelling.size() == 6 && spelling.starts_with("<0x") && spelling.ends_with('>')) {
    return std::string(1, static_cast<char>(std::stoi(spelling.substr(3), nullptr, 16)));
  }
  std::string bytes;
  for (size_t i = 0; i < spelling.size(); ++i) {
    size_t letter = static_cast<unsigned char>(spelling[i]);
    if (letter >= 0x80) letter = (letter & 0x3f) << 6 | (spelling[++i] & 0x3f);
    if (letter >= kByteOfLetter.size()) return std::string(kReplacement);
    bytes += kByteOfLetter[letter];
  }
  return bytes;
}

}  // namespace

Tokenizer::Tokenizer(WeftTokenizer* handle, TextById verbatim)
    : handle_(handle, weft_tokenizer_free), verbatim_(std::make_shared<TextById>(std::move(verbatim))) {}

Tokenizer Tokenizer::from_json(std::string_view json) {
  return from_current_json(call_bridge(kUnreadable, weft_tokenizer_upgrade, lend(json)));
}

Tokenizer Tokenizer::from_current_json(std::string_view json, TextById verbatim) {
  std::string error;
  WeftTokenizer* handle = weft_tokenizer_new(lend(json), sink_into(error));
  if (!handle) fail("{}: {}", kUnreadable, error);
  return Tokenizer(handle, std::move(verbatim));
}

std::vector<int32_t> Tokenizer::encode(std::string_view text, EncodeOptions options) const {
  const std::string packed = call_bridge("cannot tokenize the text", weft_tokenizer_encode, handle_.get(), lend(text),
                                         options.post_process, options.match_special);
  std::vector<int32_t> ids(packed.size() / sizeof(int32_t));
  if (!ids.empty()) std::memcpy(ids.data(), packed.data(), packed.size());
  return ids;
}

std::string Tokenizer::bytes(int32_t id, bool opens_text) const {
  if (const auto text = verbatim_->find(id); text != verbatim_->end()) return text->second;
  const std::array twice = {static_cast<uint32_t>(id), static_cast<uint32_t>(id)};
  std::string alone = decode(std::span(twice).first(1));
  if (alone.find(kReplacement) != std::string::npos) {
    const std::string spelt = spelling(id);
    if (spelt.find(kReplacement) == std::string::npos) return partial_bytes(spelt);
  }
  if (opens_text) return alone;
  // Decoders treat the first token apart, so the second copy shows how it reads within a text.
  return decode(twice).erase(0, alone.size());
}

std::string Tokenizer::spelling(int32_t id) const {
  return call_bridge("cannot look up a token", weft_tokenizer_spelling, handle_.get(), static_cast<uint32_t>(id));
}

std::optional<int32_t> Tokenizer::find(std::string_view spelling) const {
  const int64_t id = weft_tokenizer_find(handle_.get(), lend(spelling));
  return id < 0 ? std::nullopt : std::optional(static_cast<int32_t>(id));
}

std::string Tokenizer::decode(std::span<const uint32_t> ids) const {
  return call_bridge("cannot decode tokens", weft_tokenizer_decode, handle_.get(), ids.data(), ids.size());
}

}  // namespace weft::text
