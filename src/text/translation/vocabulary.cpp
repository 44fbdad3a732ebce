#include "text/translation/vocabulary.h"

#include <algorithm>

#include "base/fail.h"
#include "formats/checkpoint.h"
#include "formats/json_text.h"
#include "formats/translation_files.h"
#include "text/codec.h"
#include "text/spellings.h"
#include "text/translation/sentences.h"
#include "text/utf8.h"
#include "text/vocabulary.h"

namespace weft::text {
namespace {

namespace fs = std::filesystem;
using formats::member;
using nlohmann::json;
using Ids = std::unordered_map<std::string, int32_t>;

constexpr char kUnknown[] = "<unk>";

/// In the order of their ids. mBART has the first 25, and mBART-50 all. Some of their folders do not list them.
constexpr std::string_view kMbartLanguages =
    "ar_AR cs_CZ de_DE en_XX es_XX et_EE fi_FI fr_XX gu_IN hi_IN it_IT ja_XX kk_KZ ko_KR lt_LT lv_LV my_MM ne_NP nl_XX "
    "ro_RO ru_RU si_LK tr_TR vi_VN zh_CN af_ZA az_AZ bn_IN fa_IR he_IL hr_HR id_ID ka_GE km_KH mk_MK ml_IN mn_MN mr_IN "
    "pl_PL ps_AF pt_XX sv_SE sw_KE ta_IN te_IN th_TH tl_XX uk_UA ur_PK xh_ZA gl_ES sl_SI";

bool is_id(const json& id) { return id.is_number_integer() && id >= 0 && id < kMostIds; }

/// Markers of the text's ends, and the language tags that Marian and MADLAD keep among their pieces.
bool is_marker(std::string_view piece) {
  return piece == "<s>" || piece == "</s>" || piece == "<pad>" || piece == kUnknown ||
         (piece.size() > 4 &&
          ((piece.starts_with(">>") && piece.ends_with("<<")) || (piece.starts_with("<2") && piece.ends_with('>'))));
}

Ids read_ids(const fs::path& file) {
  Ids ids;
  const json entries = formats::read_json_object(file);
  for (const auto& [piece, id] : entries.items()) {
    if (!is_id(id)) fail("{}: the token {:?} has no valid id", file.string(), piece);
    ids.emplace(piece, id);
  }
  return ids;
}

std::string text_of(std::string piece) {
  const std::optional<char> byte = fallback_byte(piece);
  return byte ? std::string{*byte} : with_plain_spaces(std::move(piece));
}

}  // namespace

Vocabulary::Vocabulary(const formats::Checkpoint& checkpoint)
    : settings_(formats::read_json_if_present(checkpoint.folder / "tokenizer_config.json")) {
  const auto* file = std::ranges::find_if(formats::kPieceFiles,
                                          [&](const char* name) { return fs::exists(checkpoint.folder / name); });
  if (file != std::end(formats::kPieceFiles)) {
    read_pieces(checkpoint, *file);
  } else if (checkpoint.config["model_type"] == "marian") {
    fail("{} lacks source.spm", checkpoint.folder.string());
  } else {
    read_tokenizer(checkpoint);
  }
}

void Vocabulary::read_pieces(const formats::Checkpoint& checkpoint, const std::string& file) {
  const fs::path& folder = checkpoint.folder;
  const json& type = checkpoint.config["model_type"];
  pieces_.emplace(folder / file);

  if (type == "marian" || (type == "m2m_100" && fs::exists(folder / "vocab.json"))) {
    ids_ = read_ids(folder / "vocab.json");
  } else {
    // fairseq puts four markers where SentencePiece has three.
    const bool shifted = type == "mbart" || type == "m2m_100";
    if (shifted) ids_ = {{"<s>", 0}, {"<pad>", 1}, {"</s>", 2}, {kUnknown, 3}};
    int32_t id = shifted ? 1 : 0;
    for (std::string& piece : pieces_->pieces()) ids_.emplace(std::move(piece), id++);
  }
  const bool separate = member(settings_, "separate_vocabs") == true;
  const Ids own_outputs = separate ? read_ids(folder / "target_vocab.json") : Ids();
  const Ids& outputs = separate ? own_outputs : ids_;
  if (!ids_.contains(kUnknown) || !outputs.contains(kUnknown))
    fail("{}: the vocabulary lacks {}", folder.string(), kUnknown);
  source_unknown_ = ids_.at(kUnknown);
  output_unknown_ = outputs.at(kUnknown);

  if (type != "marian") read_added_tokens(checkpoint, static_cast<int32_t>(ids_.size()));
  for (const auto& [piece, id] : ids_) {
    if (is_marker(piece)) specials_.emplace(piece, id);
  }
  for (const auto& [piece, id] : outputs) {
    if (!specials_.contains(piece) && !is_marker(piece)) set_output(id, text_of(piece));
  }
}

void Vocabulary::read_added_tokens(const formats::Checkpoint& checkpoint, int32_t first_free_id) {
  const auto file = [&](const char* name) { return formats::read_json_if_present(checkpoint.folder / name); };
  const auto add = [&](const json& spelling, const json& id) {
    if (spelling.is_string() && is_id(id)) specials_.emplace(spelling, id);
  };
  for (const auto& [key, token] : member(settings_, "added_tokens_decoder").items())
    add(member(token, "content"), json::parse(key, nullptr, false));
  const json added = file("added_tokens.json");
  for (const auto& [spelling, id] : added.items()) add(spelling, id);
  const json definition = specials_.empty() ? file("tokenizer.json") : json();
  for (const json& token : member(definition, "added_tokens")) add(member(token, "content"), member(token, "id"));

  // Older folders leave the ids of the language tags to their order.
  if (checkpoint.config["model_type"] == "mbart") {
    const bool fifty = member(checkpoint.config, "vocab_size") >= first_free_id + 52;
    for (size_t i = 0; i < (fifty ? 52 : 25); ++i) add(kMbartLanguages.substr(6 * i, 5), first_free_id + i);
  } else if (checkpoint.config["model_type"] == "m2m_100") {
    for (const json& source : {settings_, file("special_tokens_map.json")}) {
      int32_t id = first_free_id;
      for (const json& spelling : member(source, "additional_special_tokens")) add(spelling, id++);
    }
  }
}

void Vocabulary::read_tokenizer(const formats::Checkpoint& checkpoint) {
  const Tokenizer& tokenizer = tokenizer_.emplace(load_codec(checkpoint).tokenizer);
  const json& size = member(checkpoint.config, "vocab_size");
  for (int32_t id = 0; is_id(size) && id < size; ++id) {
    std::string spelling = tokenizer.spelling(id), bytes = tokenizer.bytes(id);
    if (is_marker(spelling) || (bytes.empty() && !spelling.empty())) {
      specials_.emplace(std::move(spelling), id);
    } else {
      set_output(id, std::move(bytes));
    }
  }
  source_unknown_ = output_unknown_ = tokenizer.find(kUnknown).value_or(0);
}

void Vocabulary::set_output(int32_t id, std::string bytes) {
  if (id >= std::ssize(outputs_)) outputs_.resize(id + 1);
  outputs_[id] = std::move(bytes);
}

Encoded Vocabulary::encode(std::string_view text) const {
  Encoded encoded;
  if (tokenizer_) {
    encoded.ids = tokenizer_->encode(text, {.match_special = false});
    // A unigram model has special tokens among its pieces too.
    std::ranges::replace_if(encoded.ids, [&](int32_t id) { return bytes(id).empty(); }, source_unknown_);
    return encoded;
  }
  std::vector<std::string> pieces = pieces_->encode(text);
  encoded.ids.reserve(pieces.size());
  for (std::string& piece : pieces) {
    const auto found = ids_.find(piece);
    encoded.ids.push_back(found == ids_.end() || is_marker(piece) ? source_unknown_ : found->second);
    if (encoded.ids.back() == source_unknown_) encoded.unknown.push_back(text_of(std::move(piece)));
  }
  return encoded;
}

std::vector<int32_t> Vocabulary::encode_with_specials(std::string_view text) const {
  if (tokenizer_) return tokenizer_->encode(text);
  std::vector<int32_t> ids;
  const auto append = [&](std::string_view plain) { std::ranges::copy(encode(plain).ids, std::back_inserter(ids)); };
  size_t done = 0;
  for (size_t at = 0; at < text.size(); at = std::max(at + 1, done)) {
    // The last spelling that does not sort after the rest of the text is the only one that can start it.
    auto special = specials_.upper_bound(text.substr(at));
    if (special == specials_.begin()) continue;
    --special;
    if (special->first.empty() || !text.substr(at).starts_with(special->first)) continue;
    append(text.substr(done, at - done));
    ids.push_back(special->second);
    done = at + special->first.size();
  }
  append(text.substr(done));
  return ids;
}

std::string_view Vocabulary::bytes(int32_t id) const {
  return id >= 0 && id < std::ssize(outputs_) ? std::string_view(outputs_[id]) : "";
}

std::string Vocabulary::decode(std::span<const int32_t> ids, std::span<const std::string> unknown) const {
  std::string text;
  size_t restored = 0;
  for (const int32_t id : ids)
    text += id == output_unknown_ && restored < unknown.size() ? std::string_view(unknown[restored++]) : bytes(id);
  text = repair_utf8(text);
  return std::string(trimmed(text, {0, text.size()}).of(text));
}

}  // namespace weft::text
