#include "formats/hub/selection.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>

#include "base/fail.h"
#include "formats/gguf_shards.h"
#include "formats/letter_case.h"
#include "formats/model_folder.h"
#include "formats/rwkv.h"
#include "formats/sentence_settings.h"
#include "formats/translation_files.h"

namespace weft::formats::hub {
namespace {

constexpr std::string_view kDefaultTags[] = {"q4_k_m", "q4_k_s", "q4_0", "q5_k_m", "q5_k_s", "q5_0", "q4_1", "q5_1",
                                             "q6_k",   "q8_0",   "f16",  "fp16",   "bf16",   "f32",  "fp32"};

// The tag must be a whole word: "f16" is not in "bf16", nor "q4_k" in "q4_k_m".
bool has_tag(const std::string& name, const std::string& tag) {
  const std::string padded = "/" + lower_case(name) + "/";
  for (size_t at = 0; (at = padded.find(tag, at + 1)) != std::string::npos;) {
    const char before = padded[at - 1], after = padded[at + tag.size()];
    if (std::string_view("-._/").find(before) != std::string_view::npos &&
        (after == '-' || after == '.' || after == '/')) {
      return true;
    }
  }
  return false;
}

// Of several matches, the shortest name is the plain variant.
std::vector<std::string> shards_with_tag(std::vector<std::string> models, std::string_view tag) {
  std::erase_if(models, [&](const std::string& name) { return !tag.empty() && !has_tag(name, lower_case(tag)); });
  if (models.empty()) return {};
  return shards_of(*std::ranges::min_element(models, {}, [](const std::string& name) { return name.size(); }));
}

std::vector<std::string> text_file_names(bool with_vocabulary, bool with_pieces) {
  std::vector<std::string> files = {kGenerationConfigFile,     "chat_template.jinja", "chat_template.json",
                                    "special_tokens_map.json", kTokenizerConfigFile,  "tokenizer.json"};
  files.emplace_back(kWorldVocabularyFile);
  files.insert(files.end(), std::begin(kSentenceFiles), std::end(kSentenceFiles));
  if (with_vocabulary) files.insert(files.end(), {"added_tokens.json", "tokenizer.model", "vocab.json", "merges.txt"});
  if (with_pieces) {
    files.insert(files.end(), std::begin(kPieceFiles), std::end(kPieceFiles));
    files.emplace_back("target_vocab.json");
  }
  return files;
}

}  // namespace

bool has_model_folder(const FileNames& names) {
  return names.contains(kConfigFile) && !weights_or_index(names).empty();
}

std::string weights_or_index(const FileNames& names) {
  for (const auto& [whole, index] : kWeightFiles) {
    if (names.contains(whole)) return whole;
    if (names.contains(index)) return index;
  }
  return {};
}

std::vector<std::string> weight_files(const FileNames& names, const std::filesystem::path& folder) {
  const std::string file = weights_or_index(names);
  if (is_weights_file(file)) return {file};
  const auto shards = read_shard_index(folder / file);
  return {shards.begin(), shards.end()};
}

bool has_vocabulary(const FileNames& names) {
  return names.contains("tokenizer.json") || names.contains(kWorldVocabularyFile) ||
         names.contains("tokenizer.model") ||
         std::ranges::any_of(kPieceFiles, [&](const char* file) { return names.contains(file); }) ||
         (names.contains("vocab.json") && names.contains("merges.txt"));
}

std::vector<std::string> text_files(const FileNames& names, std::string_view model_type) {
  std::vector<std::string> files =
      text_file_names(!names.contains("tokenizer.json") || model_type == "marian" || model_type == "m2m_100",
                      is_encoder_decoder(model_type));
  std::erase_if(files, [&](const std::string& file) { return !names.contains(file); });
  return files;
}

std::vector<std::string> folder_files() {
  std::vector<std::string> files = text_file_names(true, true);
  files.emplace_back(kConfigFile);
  for (const auto& [whole, index] : kWeightFiles) files.insert(files.end(), {whole, index});
  return files;
}

std::vector<std::string> shards_of(const std::string& name) {
  const auto shards = gguf_shard_names(name);
  return shards ? shards->files : std::vector{name};
}

std::vector<std::string> gguf_models(const FileNames& names) {
  std::vector<std::string> models;
  std::ranges::copy_if(names, std::back_inserter(models), [](const std::string& name) {
    const bool companion = lower_case(name).find("mmproj") != std::string::npos || name.ends_with("imatrix.gguf") ||
                           name.starts_with("mtp-");
    if (!name.ends_with(".gguf") || companion) return false;
    const auto shards = gguf_shard_names(name);
    return !shards || shards->files.front() == name;
  });
  return models;
}

std::vector<std::string> choose_gguf(const FileNames& names, std::string_view tag) {
  const std::vector<std::string> models = gguf_models(names);
  if (!tag.empty() || models.size() == 1) return shards_with_tag(models, tag);
  for (const std::string_view common : kDefaultTags) {
    if (auto shards = shards_with_tag(models, common); !shards.empty()) return shards;
  }
  return {};
}

std::vector<std::string> require_gguf(const FileNames& names, std::string_view tag) {
  if (auto shards = choose_gguf(names, tag); !shards.empty()) return shards;
  const auto models = gguf_models(names);
  if (models.empty() && !tag.empty()) fail("the repository has no GGUF files; leave out the tag");
  if (models.empty())
    fail("the repository has neither GGUF files nor {} beside {}", kWeightFiles[0].whole, kConfigFile);
  fail("{}; the repository has {}",
       tag.empty() ? "choose a file with :TAG" : fmt::format("no GGUF file matches {:?}", tag),
       fmt::join(models, ", "));
}

}  // namespace weft::formats::hub
