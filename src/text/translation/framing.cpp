#include "text/translation/framing.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "base/fail.h"
#include "formats/checkpoint.h"
#include "formats/json_text.h"
#include "text/translation/languages.h"

namespace weft::text {
namespace {

using formats::member;
using nlohmann::json;
using Codes = std::vector<std::string>;
using Tags = std::map<std::string, int32_t>;

std::string text_at(const json& object, std::string_view key) {
  return member(object, key).is_string() ? member(object, key).get<std::string>() : "";
}

Codes codes_of(const auto& by_code) {
  const auto keys = std::views::keys(by_code);
  return {keys.begin(), keys.end()};
}

std::string refusal(std::string_view direction, const std::string& wanted, const Codes& codes) {
  Codes described;
  for (const std::string& code : codes) {
    const std::string name = language_name(code);
    described.push_back(name.empty() ? code : fmt::format("{} ({})", code, name));
  }
  const std::string problem = wanted.empty() ? fmt::format("say which language to translate {}", direction)
                                             : fmt::format("the model cannot translate {} {:?}", direction, wanted);
  return fmt::format("{}; its languages are: {}", problem, fmt::join(described, ", "));
}

/// Has the languages that would have done.
struct UnknownLanguage : Error {
  UnknownLanguage(std::string_view direction, const std::string& wanted, Codes codes)
      : Error(refusal(direction, wanted, codes)), is_source(direction == "from"), codes(std::move(codes)) {}

  bool is_source;
  Codes codes;
};

std::string choose(std::string_view direction, const std::string& wanted, const Codes& codes) {
  if (wanted.empty() && codes.size() == 1) return codes[0];
  if (const auto code = wanted.empty() ? std::nullopt : find_language(wanted, codes)) return *code;
  throw UnknownLanguage(direction, wanted, codes);
}

/// The special tokens that are a code between these two texts.
Tags tags_between(const Vocabulary& vocabulary, std::string_view open, std::string_view close) {
  Tags tags;
  for (const auto& [spelling, id] : vocabulary.specials()) {
    if (spelling.size() < open.size() + close.size() + 2 || !spelling.starts_with(open) || !spelling.ends_with(close))
      continue;
    const std::string code = spelling.substr(open.size(), spelling.size() - open.size() - close.size());
    if (code[0] >= 'a' && code[0] <= 'z') tags.emplace(code, id);
  }
  return tags;
}

/// For a model that does not say which languages it reads.
std::string any_language(const std::string& wanted) {
  return wanted.empty() ? "" : short_code(find_language(wanted, common_languages()).value_or(wanted));
}

/// A Marian model names one language on each side, or a group. A group of targets has tags.
void frame_marian(const Vocabulary& vocabulary, const std::string& source, const std::string& target,
                  Framing& framing) {
  const std::string own_source = text_at(vocabulary.settings(), "source_lang");
  if (!language_name(own_source).empty()) framing.source_language = short_code(choose("from", source, {own_source}));

  const Tags tags = tags_between(vocabulary, ">>", "<<");
  const std::string own_target = text_at(vocabulary.settings(), "target_lang");
  const bool one_target = !language_name(own_target).empty();
  Codes codes = codes_of(tags);
  if (one_target && !find_language(own_target, codes)) codes.push_back(own_target);
  if (target.empty() && !one_target && codes.size() > 1) {
    framing.untagged_error = refusal("into", target, codes);
  } else if (!codes.empty()) {
    const auto tag = tags.find(choose("into", target.empty() && one_target ? own_target : target, codes));
    if (tag != tags.end()) framing.before = {tag->second};
  }
}

/// T5 is told in words, and MADLAD by a tag.
void frame_t5(const json& config, const Vocabulary& vocabulary, const std::string& source, const std::string& target,
              Framing& framing) {
  if (const Tags tags = tags_between(vocabulary, "<2", ">"); !tags.empty()) {
    // The tag starts a word, so a piece that is only a space comes before it.
    const std::string code = choose("into", target, codes_of(tags));
    framing.before = vocabulary.encode("<2" + code + ">").ids;
    framing.before.back() = tags.at(code);
    return;
  }
  std::map<std::string, std::map<std::string, std::string>> prefixes;
  constexpr std::string_view kTask = "translation_", kTo = "_to_";
  for (const auto& [task, settings] : member(config, "task_specific_params").items()) {
    const size_t to = task.find(kTo, kTask.size());
    if (task.starts_with(kTask) && to != std::string::npos)
      prefixes[task.substr(kTask.size(), to - kTask.size())][task.substr(to + kTo.size())] =
          text_at(settings, "prefix");
  }
  const bool listed = !prefixes.empty();
  const std::string from = choose("from", source, listed ? codes_of(prefixes) : common_languages());
  const std::string to = choose("into", target, listed ? codes_of(prefixes[from]) : common_languages());
  const std::string prefix =
      listed ? prefixes[from][to] : fmt::format("translate {} to {}:", language_name(from), language_name(to));
  framing.before = vocabulary.encode(prefix.substr(0, prefix.find_last_not_of(' ') + 1)).ids;
  framing.source_language = short_code(from);
}

/// M2M100, NLLB and mBART tag both sides.
void frame_fairseq(const formats::Checkpoint& checkpoint, const Vocabulary& vocabulary, std::string source,
                   std::string target, Framing& framing) {
  Tags tags = tags_between(vocabulary, "__", "__");
  if (tags.empty()) tags = tags_between(vocabulary, "", "");
  if (tags.empty()) fail("{}: the tokenizer's files list no language tags", checkpoint.folder.string());
  const json& settings = vocabulary.settings();
  const bool first_mbart = checkpoint.config["model_type"] == "mbart" && !tags.contains("sl_SI") &&
                           !text_at(settings, "tokenizer_class").starts_with("MBart50");
  if (source.empty()) source = text_at(settings, "src_lang");
  const std::string from = choose("from", source, codes_of(tags));
  (first_mbart || member(settings, "legacy_behaviour") == true ? framing.after : framing.before).push_back(tags[from]);
  framing.source_language = short_code(from);

  // A model that was tuned for one target has its tag in the generation settings.
  const char* own_tag = first_mbart ? "decoder_start_token_id" : "forced_bos_token_id";
  for (const auto& [code, id] : tags) {
    if (target.empty() &&
        (member(checkpoint.generation_config, own_tag) == id || member(checkpoint.config, own_tag) == id))
      target = code;
  }
  if (target.empty()) target = text_at(settings, "tgt_lang");
  (first_mbart ? framing.start_token : framing.first_token) = tags[choose("into", target, codes_of(tags))];
}

}  // namespace

std::vector<int32_t> Framing::around(std::span<const int32_t> ids) const {
  std::vector<int32_t> framed;
  framed.reserve(before.size() + ids.size() + after.size());
  for (const auto part : {std::span(before), ids, std::span(after)})
    framed.insert(framed.end(), part.begin(), part.end());
  return framed;
}

Framing frame_prompt(const formats::Checkpoint& checkpoint, const Vocabulary& vocabulary) {
  const auto marker = [&](const char* spelling) {
    const auto found = vocabulary.specials().find(spelling);
    if (found == vocabulary.specials().end()) fail("{}: the vocabulary lacks {}", checkpoint.folder.string(), spelling);
    return found->second;
  };
  Framing framing{.after = {marker("</s>")}};
  if (checkpoint.config["model_type"] == "bart") framing.before = {marker("<s>")};
  return framing;
}

Framing frame_translation(const formats::Checkpoint& checkpoint, const Vocabulary& vocabulary,
                          const std::string& source, const std::string& target) {
  Framing framing = frame_prompt(checkpoint, vocabulary);
  const json& type = checkpoint.config["model_type"];
  if (type == "marian") frame_marian(vocabulary, source, target, framing);
  if (type == "t5") frame_t5(checkpoint.config, vocabulary, source, target, framing);
  if (type == "mbart" || type == "m2m_100") frame_fairseq(checkpoint, vocabulary, source, target, framing);
  if (framing.source_language.empty()) framing.source_language = any_language(source);
  return framing;
}

std::vector<std::string> model_languages(const formats::Checkpoint& checkpoint, const Vocabulary& vocabulary,
                                         const std::optional<std::string>& source) {
  const std::string undetermined = "und";  // ISO 639's code for it, which no model has.
  try {
    std::ignore = frame_translation(checkpoint, vocabulary, source.value_or(undetermined), undetermined);
  } catch (const UnknownLanguage& unknown) {
    if (unknown.is_source != source.has_value()) return unknown.codes;
  }
  return {};
}

}  // namespace weft::text
