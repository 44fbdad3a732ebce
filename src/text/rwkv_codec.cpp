#include "text/rwkv_codec.h"

#include <charconv>
#include <ranges>

#include "base/plain_text.h"
#include "formats/file_checks.h"
#include "formats/gguf_texts.h"
#include "formats/hub.h"
#include "formats/json_text.h"
#include "formats/rwkv.h"
#include "text/codec_readers.h"
#include "text/world_vocabulary.h"

namespace weft::text {
namespace {

namespace fs = std::filesystem;
using formats::kWorldVocabularyFile;
using formats::member;
using nlohmann::json;
using Tokens = std::vector<std::string>;

constexpr int64_t kWorldSize = 65536;
constexpr char kWorldRepository[] = "RWKV/v5-Eagle-7B-HF";

/// A blank line ends a turn, so those within a message become line ends.
constexpr char kWorldTemplate[] =
    R"({% for message in messages %}{{ message.role | capitalize }}: )"
    R"({% for line in (message.content | trim | replace('\r\n', '\n')).split('\n') if line %})"
    R"({{ line if loop.first else '\n' ~ line }}{% endfor %}{{ '\n\n' }})"
    R"({% endfor %}{% if add_generation_prompt %}Assistant:{% endif %})";

uint32_t number_in(std::string_view digits, int base) {
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number, base);
  if (error != std::errc() || end != digits.data() + digits.size()) fail("{:?} is not a number", digits);
  return number;
}

/// The inside of a Python literal. In one of bytes, `\xe9` is a byte; in a string it is a letter.
std::string unescape(std::string_view text, bool of_bytes) {
  std::string bytes;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\' || i + 1 == text.size()) {
      bytes += text[i];
      continue;
    }
    const char kind = text[++i];
    if (const size_t digits = kind == 'x' ? 2 : kind == 'u' ? 4 : kind == 'U' ? 8 : 0) {
      const uint32_t number = number_in(text.substr(i + 1, digits), 16);
      of_bytes ? bytes.push_back(static_cast<char>(number)) : append_utf8(bytes, number);
      i += digits;
    } else {
      bytes += kind == 'n' ? '\n' : kind == 'r' ? '\r' : kind == 't' ? '\t' : kind;
    }
  }
  return bytes;
}

std::string& place_of(Tokens& tokens, std::string_view id) {
  const uint32_t number = number_in(id, 10);
  if (number >= tokens.size())
    fail("this vocabulary is another model's: it has the id {}, and the model has {} tokens", id, tokens.size());
  return tokens[number];
}

/// BlinkDL's form: on each line an id, a Python literal and its length in bytes.
void read_lines(std::string_view text, Tokens& tokens) {
  for (const auto range : std::views::split(text, '\n')) {
    std::string_view line(range.begin(), range.end());
    line = line.substr(0, line.find_last_not_of(" \t") + 1);
    if (line.empty()) continue;
    const size_t open = line.find_first_of("'\""), close = line.find_last_of("'\"");
    if (open == close || open == 0 || close + 2 > line.size()) fail("the line {:?} is not a token", line.substr(0, 40));
    std::string& token = place_of(tokens, line.substr(0, line.find(' ')));
    token = unescape(line.substr(open + 1, close - open - 1), line[open - 1] == 'b');
    if (token.size() != number_in(line.substr(close + 2), 10)) fail("the line {:?} has the wrong length", line);
  }
}

/// web-rwkv's form: by id, a string or a list of bytes.
void read_object(const json& object, Tokens& tokens) {
  for (const auto& [id, value] : object.items()) {
    std::string& token = place_of(tokens, id);
    if (value.is_string()) {
      token = value;
      continue;
    }
    for (const json& byte : value) {
      if (!byte.is_number_unsigned() || byte > 255) fail("token {} is neither a string nor a list of bytes", id);
      token += byte.get<char>();
    }
  }
}

Tokens read_vocabulary(const fs::path& path, int64_t size) {
  Tokens tokens(size);
  formats::parse_file(path, [&](const formats::MappedFile& file) {
    path.extension() == ".json" ? read_object(formats::parse_json(file.text()), tokens)
                                : read_lines(plain_text(file.text()), tokens);
    // Models pad their vocabulary to a round number, and no further.
    if (const int64_t unused = std::ranges::count(tokens, ""); unused > 256)
      fail("this vocabulary is cut short, or another model's: it lacks {} of the model's {} tokens", unused, size);
  });
  return tokens;
}

Tokens read_gguf_tokens(const json& metadata) {
  const json& types = member(metadata, "tokenizer.ggml.token_type");
  Tokens tokens;
  formats::for_each_text(member(metadata, "tokenizer.ggml.tokens"), [&](std::string_view spelling) {
    const size_t id = tokens.size();
    const bool pads = types.is_array() && id < types.size() && types[id] == GgufTokenType::kUnused;
    tokens.push_back(id == 0 || pads ? "" : unescape(spelling, /*of_bytes=*/true));
  });
  if (tokens.empty()) fail("the GGUF file has no tokenizer");
  return tokens;
}

/// A file's own template is used, unless it only names the convention.
Codec world_codec(Tokens tokens, const json& own_template) {
  const bool has_template = own_template.is_string() && own_template.get<std::string>().find('{') != std::string::npos;
  const std::string end(WorldVocabulary::kEndOfText);
  return {.tokenizer = Tokenizer(std::make_shared<const WorldVocabulary>(std::move(tokens))),
          .stop_tokens = {0},
          .chat_template = has_template ? own_template.get<std::string>() : kWorldTemplate,
          .named_tokens = {{"bos_token", end}, {"eos_token", "\n\n"}},
          .turn_end = "\n\n"};
}

/// The tokenizer of the models that were trained on the Pile, or another in its format.
Codec bare_codec(const fs::path& path, int64_t size) {
  return formats::parse_file(path, [&](const formats::MappedFile& file) {
    Codec codec{Tokenizer::from_json(plain_text(file.text()))};
    if (!codec.tokenizer.spelling(size).empty() || codec.tokenizer.spelling(std::max<int64_t>(size - 256, 0)).empty())
      fail("this tokenizer is another model's: it does not have about {} tokens", size);
    if (const auto end = codec.tokenizer.find("<|endoftext|>")) codec.stop_tokens = {*end};
    return codec;
  });
}

fs::path first_present(const fs::path& folder, std::initializer_list<const char*> names) {
  const auto* found = std::ranges::find_if(names, [&](const char* name) { return fs::exists(folder / name); });
  return found == names.end() ? fs::path() : folder / *found;
}

fs::path download_vocabulary(const fs::path& folder) try {
  return formats::resolve_hub_file(kWorldRepository, kWorldVocabularyFile);
} catch (const Error& error) {
  fail("the model needs the World vocabulary: put {} in {}. It could not be downloaded: {}", kWorldVocabularyFile,
       folder.string(), error.what());
}

}  // namespace

std::optional<Codec> read_rwkv_codec(const formats::Checkpoint& checkpoint) {
  const fs::path& folder = checkpoint.folder;
  if (folder.empty()) {
    const json& metadata = checkpoint.gguf_metadata;
    if (member(metadata, "tokenizer.ggml.model") != "rwkv") return std::nullopt;
    return world_codec(read_gguf_tokens(metadata), member(metadata, "tokenizer.chat_template"));
  }
  // A bare file may share its folder with other models' tokenizers, so its size chooses among them.
  const bool bare = checkpoint.config.contains("bare");
  const int64_t size = checkpoint.config["vocab_size"];
  const fs::path usual = first_present(folder, {"20B_tokenizer.json", "tokenizer.json"});
  fs::path world = first_present(folder, {kWorldVocabularyFile, "rwkv_vocab_v20230424.json"});
  if (!usual.empty() && size != kWorldSize) return bare ? std::optional(bare_codec(usual, size)) : std::nullopt;
  if (!usual.empty() && world.empty() && !bare) return std::nullopt;
  if (world.empty() && size != kWorldSize) {
    fail("the model has {} tokens, so it is no World model: put its tokenizer.json or 20B_tokenizer.json in {}", size,
         folder.string());
  }
  if (world.empty()) world = download_vocabulary(folder);
  const json config = bare ? json() : formats::read_json_if_present(folder / "tokenizer_config.json");
  return world_codec(read_vocabulary(world, size), member(config, "chat_template"));
}

}  // namespace weft::text
