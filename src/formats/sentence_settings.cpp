#include "formats/sentence_settings.h"

#include <algorithm>

#include "formats/checkpoint.h"
#include "formats/file_checks.h"
#include "formats/json_text.h"

namespace weft::formats {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

struct PoolingName {
  Pooling pooling;
  const char *name, *older_flag;
};

constexpr PoolingName kPoolings[] = {
    {Pooling::kFirst, "cls", "pooling_mode_cls_token"},
    {Pooling::kMax, "max", "pooling_mode_max_tokens"},
    {Pooling::kMean, "mean", "pooling_mode_mean_tokens"},
    {Pooling::kSumOverRoot, "mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"},
    {Pooling::kWeightedMean, "weightedmean", "pooling_mode_weightedmean_tokens"},
    {Pooling::kLast, "lasttoken", "pooling_mode_lasttoken"},
};

// "pooling_mode" is one name or a list of them.
std::vector<Pooling> read_poolings(const json& config) {
  std::vector<Pooling> poolings;
  for (const json& name : member(config, "pooling_mode")) {
    const auto* known = std::ranges::find_if(kPoolings, [&](const PoolingName& entry) { return name == entry.name; });
    if (known == std::end(kPoolings)) fail("the pooling {} is not supported", name.dump());
    poolings.push_back(known->pooling);
  }
  if (!poolings.empty()) return poolings;
  for (const PoolingName& known : kPoolings) {
    if (member(config, known.older_flag) == true) poolings.push_back(known.pooling);
  }
  return poolings.empty() ? std::vector{Pooling::kMean} : poolings;
}

void add_module(SentenceSettings& settings, const json& module, const fs::path& folder) {
  const json &type = member(module, "type"), &path = member(module, "path");
  if (!type.is_string() || !path.is_string()) fail("a module lacks its type or its path");
  const auto &name = type.get_ref<const std::string&>(), &place = path.get_ref<const std::string&>();
  if (name.ends_with(".Pooling") && stays_inside_folder(place)) {
    settings.poolings = read_poolings(read_json_object(folder / place / "config.json"));
  } else if (name.ends_with(".Normalize")) {
    settings.normalize = true;
  } else if (!name.ends_with(".Transformer") || !place.empty()) {
    fail("the module {:?} in {:?} is not supported", name, place);
  }
}

}  // namespace

bool is_encoder(std::string_view model_type) { return std::ranges::count(kEncoders, model_type) > 0; }

SentenceSettings read_sentence_settings(const Checkpoint& checkpoint) {
  const fs::path& folder = checkpoint.folder;
  if (folder.empty()) return {.poolings = read_poolings(checkpoint.config), .normalize = true};
  SentenceSettings settings;
  if (fs::exists(folder / "modules.json")) {
    parse_file(folder / "modules.json", [&](const MappedFile& file) {
      for (const json& module : parse_json(file.text())) add_module(settings, module, folder);
    });
  }
  const json defaults = read_json_if_present(folder / "config_sentence_transformers.json");
  if (const json& prompt = member(defaults, "default_prompt_name"); prompt.is_string()) {
    const json& text = member(member(defaults, "prompts"), prompt.get<std::string>());
    if (!text.is_string() || !text.get_ref<const std::string&>().empty())
      fail("{}: a default prompt is not supported", folder.string());
  }

  const json own = read_json_if_present(folder / "sentence_bert_config.json");
  const json tokenizer = read_json_if_present(folder / "tokenizer_config.json");
  settings.lower_case = member(own, "do_lower_case") == true;
  for (const json* limit : {&member(tokenizer, "model_max_length"), &member(own, "max_seq_length")}) {
    if (limit->is_number_integer() && *limit > 1 && *limit <= INT32_MAX) settings.max_tokens = *limit;
  }
  return settings;
}

}  // namespace weft::formats
