#include <algorithm>
#include <charconv>

#include "base/fail.h"
#include "formats/json_text.h"
#include "text/bpe_rules.h"
#include "text/codec_readers.h"

namespace weft::text {
namespace {

namespace fs = std::filesystem;
using formats::member;
using formats::read_text_file;
using nlohmann::json;
using NamedTokens = std::map<std::string, std::string>;

// A token is given as its spelling, or as an object that has it under "content".
NamedTokens read_named_tokens(const fs::path& folder, const json& settings) {
  NamedTokens named;
  const json older = formats::read_json_if_present(folder / "special_tokens_map.json");
  for (const json* source : {&settings, &older}) {
    for (const auto& [name, token] : source->items()) {
      const json& spelling = token.is_object() ? member(token, "content") : token;
      if (name.ends_with("_token") && spelling.is_string()) named.emplace(name, spelling);
    }
  }
  return named;
}

// Settings hold one template, or a list of named ones.
std::string read_chat_template(const fs::path& folder, const json& settings) {
  if (fs::exists(folder / "chat_template.jinja")) return read_text_file(folder / "chat_template.jinja");
  const json separate = formats::read_json_if_present(folder / "chat_template.json");
  for (const json* source : {&settings, &separate}) {
    for (const json& entry : member(*source, "chat_template")) {
      const json& text = member(entry, "name") == "default" ? member(entry, "template") : entry;
      if (text.is_string()) return text;
    }
  }
  return {};
}

// vocab.json and merges.txt do not say how text is split, so that follows from the model's family.
Tokenizer read_vocabulary_and_merges(const fs::path& folder, const json& settings, const NamedTokens& named,
                                     bool qwen) {
  json vocabulary = formats::read_json_object(folder / "vocab.json");
  const json added = formats::read_json_if_present(folder / "added_tokens.json");
  vocabulary.update(added);
  std::map<std::string, TokenKind> kinds = {{"<|endoftext|>", TokenKind::kSpecial}};
  for (const auto& [name, spelling] : named) kinds.emplace(spelling, TokenKind::kSpecial);
  for (const auto& [spelling, id] : added.items()) kinds.emplace(spelling, TokenKind::kAdded);
  for (const auto& [key, token] : member(settings, "added_tokens_decoder").items()) {
    const json& spelling = member(token, "content");
    int32_t id = 0;
    if (!spelling.is_string() || std::from_chars(key.data(), key.data() + key.size(), id).ec != std::errc()) continue;
    vocabulary[spelling.get<std::string>()] = id;
    kinds[spelling] = member(token, "special") == true ? TokenKind::kSpecial : TokenKind::kAdded;
  }

  std::vector<Token> tokens;
  for (const auto& [spelling, id] : vocabulary.get_ref<const json::object_t&>()) {
    if (!id.is_number_integer()) fail("the token {:?} has no id", spelling);
    const auto kind = kinds.find(spelling);
    tokens.push_back({spelling, id.get<int32_t>(), kind == kinds.end() ? TokenKind::kOrdinary : kind->second});
  }

  const std::string lines = read_text_file(folder / "merges.txt");
  const auto bpe = std::make_shared<Bpe>(byte_level_rules(qwen ? "qwen2" : "gpt-2"), tokens);
  for (size_t start = 0, end = 0; start < lines.size(); start = end + 1) {
    end = std::min(lines.find_first_of("\r\n", start), lines.size());
    std::string_view line = std::string_view(lines).substr(start, end - start);
    line = line.substr(0, line.find_last_not_of(" \t") + 1);
    if (!line.empty() && !line.starts_with("#version")) bpe->add_merge(line);
  }
  return Tokenizer(bpe);
}

Tokenizer read_tokenizer(const fs::path& folder, const json& config, const json& settings, const NamedTokens& named) {
  try {
    if (fs::exists(folder / "tokenizer.json")) return Tokenizer::from_json(read_text_file(folder / "tokenizer.json"));
    if (fs::exists(folder / "vocab.json") && fs::exists(folder / "merges.txt")) {
      const json& type = member(config, "model_type");
      return read_vocabulary_and_merges(folder, settings, named, type == "qwen2" || type == "qwen3");
    }
  } catch (const Error& error) {
    fail("{}: {}", folder.string(), error.what());
  }
  fail("{} has no tokenizer that weft reads: it needs tokenizer.json, or vocab.json and merges.txt", folder.string());
}

// The token that tokenizer.json's post-processor puts before a text.
std::optional<int32_t> leading_token(const Tokenizer& tokenizer) {
  const auto plain = tokenizer.encode("a"), processed = tokenizer.encode("a", {.post_process = true});
  if (processed.empty() || (!plain.empty() && plain.front() == processed.front())) return std::nullopt;
  return processed.front();
}

}  // namespace

Codec read_folder_codec(const fs::path& folder, const json& config) {
  const json settings = formats::read_json_if_present(folder / "tokenizer_config.json");
  const NamedTokens named = read_named_tokens(folder, settings);
  Codec codec{.tokenizer = read_tokenizer(folder, config, settings, named),
              .chat_template = read_chat_template(folder, settings),
              .named_tokens = named};
  const auto id_of = [&](const std::string& name) {
    return named.contains(name) ? codec.tokenizer.find(named.at(name)) : std::nullopt;
  };

  const json& add_bos = member(settings, "add_bos_token");
  if (add_bos != false) codec.bos = leading_token(codec.tokenizer);
  if (add_bos == true && !codec.bos) codec.bos = id_of("bos_token");
  if (const auto eos = id_of("eos_token")) codec.stop_tokens.push_back(*eos);
  return codec;
}

}  // namespace weft::text
