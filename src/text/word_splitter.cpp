#include "text/word_splitter.h"

#include <cstring>

#include "text/bridge_call.h"

namespace weft::text {

using nlohmann::json;

WordSplitter::WordSplitter(json steps, std::span<const Token> tokens) {
  const auto is_added = [](const Token& token) {
    return token.kind != TokenKind::kOrdinary && !token.spelling.empty();
  };
  steps["version"] = "2.0";
  steps["model"] = {{"type", "BPE"}, {"byte_level", false}, {"vocab", json::object()}, {"merges", json::array()}};
  json& added = steps["added_tokens"] = json::array();
  for (const Token& token : tokens) {
    if (!is_added(token)) continue;
    json entry = {{"id", added.size()}, {"content", token.spelling}, {"special", token.kind == TokenKind::kSpecial}};
    for (const char* flag : {"single_word", "lstrip", "normalized", "control"}) entry[flag] = false;
    entry["rstrip"] = token.takes_following_space;
    added.push_back(std::move(entry));
  }
  handle_ = open_tokenizer(steps.dump(-1, ' ', false, json::error_handler_t::replace));
  added_ids_.resize(added.size());
  for (const Token& token : tokens) {
    const int64_t number = is_added(token) ? weft_tokenizer_find(handle_.get(), lend(token.spelling)) : -1;
    if (number >= 0) added_ids_.at(number) = token.id;
  }
}

void WordSplitter::split(std::string_view text, bool match_special, std::vector<int32_t>& ids,
                         const std::function<void(std::string_view)>& append_word) const {
  const std::string pieces =
      call_bridge("cannot tokenize the text", weft_tokenizer_split, handle_.get(), lend(text), match_special);
  for (size_t at = 0; at < pieces.size();) {
    int32_t header = 0;
    std::memcpy(&header, &pieces[at], sizeof header);
    at += sizeof header;
    if (header < 0) {
      ids.push_back(added_ids_.at(~header));
    } else {
      append_word(std::string_view(pieces).substr(at, header));
      at += header;
    }
  }
}

}  // namespace weft::text
