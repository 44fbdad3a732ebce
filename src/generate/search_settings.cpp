#include "generate/search_settings.h"

#include <algorithm>

#include "base/fail.h"
#include "formats/checkpoint.h"
#include "formats/json_text.h"
#include "nn/settings.h"

namespace weft::generate {
namespace {

using array::SearchRules;
using formats::member;
using nlohmann::json;

void refuse_unsupported(const json& config) {
  const std::pair<const char*, json> kNeutral[] = {{"encoder_no_repeat_ngram_size", 0},
                                                   {"encoder_repetition_penalty", 1},
                                                   {"exponential_decay_length_penalty", nullptr},
                                                   {"force_words_ids", nullptr},
                                                   {"num_beam_groups", 1},
                                                   {"sequence_bias", nullptr}};
  for (const auto& [name, neutral] : kNeutral) {
    if (const json& value = member(config, name); !value.is_null() && value != neutral)
      fail("the generation setting {} is not supported", name);
  }
}

}  // namespace

SearchSettings read_search_settings(const formats::Checkpoint& checkpoint, int64_t vocabulary) {
  const json& config = checkpoint.generation_config.empty() ? checkpoint.config : checkpoint.generation_config;
  refuse_unsupported(config);
  // One id, a list of them, or null.
  const auto tokens_in = [&](const json& ids, const char* name) {
    std::vector<int32_t> tokens;
    for (const json& id : ids) {
      if (!id.is_number_integer() || id < 0 || id >= vocabulary)
        fail("the model's setting {} has {}, which is not among its {} tokens", name, id.dump(), vocabulary);
      tokens.push_back(id);
    }
    return tokens;
  };
  const auto tokens = [&](const char* name) { return tokens_in(member(config, name), name); };
  const auto needed = [&](const char* name) {
    return tokens_in(member(member(config, name).is_null() ? checkpoint.config : config, name), name);
  };
  const auto first_of = [](const std::vector<int32_t>& ids) {
    return ids.empty() ? std::nullopt : std::optional(ids[0]);
  };

  const nn::Settings settings(config);
  const json& type = checkpoint.config["model_type"];
  SearchSettings search{.first_token = first_of(tokens("forced_bos_token_id")),
                        .last_token = first_of(tokens("forced_eos_token_id")),
                        .beams = settings.size("num_beams", 1),
                        // max_length and min_length count the start token.
                        .max_tokens = settings.count("max_new_tokens", settings.size("max_length", 1) - 1),
                        .repeat_penalty = static_cast<float>(settings.number("repetition_penalty", 1))};
  SearchRules& rules = search.rules;
  rules.stop_tokens = needed("eos_token_id");
  if (rules.stop_tokens.empty()) fail("the model's settings lack eos_token_id");
  const std::vector<int32_t> padding = needed("pad_token_id");
  const bool starts_from_padding = !padding.empty() && (type == "t5" || type == "marian");
  search.start_token =
      first_of(needed("decoder_start_token_id")).value_or(starts_from_padding ? padding[0] : rules.stop_tokens[0]);

  rules.no_repeat_ngram = static_cast<int32_t>(settings.count("no_repeat_ngram_size", 0));
  if (member(config, "length_penalty").is_number()) rules.length_penalty = config["length_penalty"];
  if (member(config, "early_stopping") == true) rules.early_stopping = SearchRules::EarlyStopping::kWhenFull;
  if (member(config, "early_stopping") == "never") rules.early_stopping = SearchRules::EarlyStopping::kWhenImpossible;

  for (const json& words : member(config, "bad_words_ids")) {
    std::vector<int32_t> banned = tokens_in(words, "bad_words_ids");
    if (banned.size() > 1 || (banned.size() == 1 && std::ranges::count(rules.stop_tokens, banned[0]) == 0))
      rules.bans.push_back({std::move(banned)});
  }
  for (const int32_t token : tokens("suppress_tokens")) rules.bans.push_back({{token}});
  if (type == "marian" && !padding.empty()) rules.bans.push_back({padding});  // Marian itself has no such token.
  search.renormalize = settings.flag("renormalize_logits", false);
  const int32_t begin = search.first_token ? 1 : 0;
  for (const int32_t token : tokens("begin_suppress_tokens")) rules.bans.push_back({{token}, begin, begin + 1});
  const auto fewest = static_cast<int32_t>(settings.has("min_new_tokens") ? settings.count("min_new_tokens", 0)
                                                                          : settings.count("min_length", 0) - 1);
  for (const int32_t token : rules.stop_tokens) {
    if (fewest > 0) rules.bans.push_back({{token}, 0, fewest});
  }
  return search;
}

}  // namespace weft::generate
