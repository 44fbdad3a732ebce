#include "text/world_vocabulary.h"

#include "base/fail.h"
#include "text/utf8.h"

namespace weft::text {
namespace {

int64_t edge(int32_t node, char byte) { return int64_t{node} * 256 + static_cast<unsigned char>(byte); }

}  // namespace

WorldVocabulary::WorldVocabulary(std::vector<std::string> tokens) : tokens_(std::move(tokens)) {
  trie_.reserve(3 * tokens_.size());
  for (int32_t id = 0; id < std::ssize(tokens_); ++id) {
    Prefix root{0};
    Prefix* prefix = &root;
    for (const char byte : tokens_[id])
      prefix =
          &trie_.try_emplace(edge(prefix->node, byte), Prefix{static_cast<int32_t>(trie_.size() + 1)}).first->second;
    prefix->token = id;
  }
}

std::pair<size_t, int32_t> WorldVocabulary::longest(std::string_view text) const {
  std::pair<size_t, int32_t> best;
  int32_t node = 0;
  for (size_t length = 1; length <= text.size(); ++length) {
    const auto found = trie_.find(edge(node, text[length - 1]));
    if (found == trie_.end()) break;
    node = found->second.node;
    if (found->second.token >= 0) best = {length, found->second.token};
  }
  return best;
}

std::vector<int32_t> WorldVocabulary::encode(std::string_view text, EncodeOptions options) const {
  const std::string valid = repair_utf8(text);
  text = valid;
  std::vector<int32_t> ids;
  while (true) {
    const size_t special = options.match_special ? text.find(kEndOfText) : std::string_view::npos;
    for (std::string_view plain = text.substr(0, special); !plain.empty();) {
      const auto [length, id] = longest(plain);
      if (length == 0) fail("the vocabulary has no token for the byte {:#04x}", static_cast<unsigned char>(plain[0]));
      ids.push_back(id);
      plain.remove_prefix(length);
    }
    if (special == std::string_view::npos) return ids;
    ids.push_back(0);
    text.remove_prefix(special + kEndOfText.size());
  }
}

std::string WorldVocabulary::bytes(int32_t id, bool /*opens_text*/) const {
  return id >= 0 && id < std::ssize(tokens_) ? tokens_[id] : "";
}

std::string WorldVocabulary::spelling(int32_t id) const { return id == 0 ? std::string(kEndOfText) : bytes(id, false); }

std::optional<int32_t> WorldVocabulary::find(std::string_view spelling) const {
  if (spelling == kEndOfText) return 0;
  const auto [length, id] = longest(spelling);
  return length > 0 && length == spelling.size() ? std::optional(id) : std::nullopt;
}

}  // namespace weft::text
