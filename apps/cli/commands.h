// Each command's arguments and entry point. Commands report failure by throwing.
#pragma once

#include <weft/model.h>

#include <optional>
#include <string>
#include <vector>

namespace weft::cli {

struct ModelArguments {
  std::string name;
  LoadOptions options;
};

struct SamplingArguments {
  std::optional<float> temperature, top_p, min_p, repeat_penalty;
  std::optional<int> top_k;
  std::optional<uint64_t> seed;

  /// The given settings over `defaults`. A temperature of 0 discards the defaults, their penalty included.
  [[nodiscard]] Sampling over(Sampling defaults) const {
    if (temperature == 0.0F) defaults = {};
    return {.temperature = temperature.value_or(defaults.temperature),
            .top_k = top_k.value_or(defaults.top_k),
            .top_p = top_p.value_or(defaults.top_p),
            .min_p = min_p.value_or(defaults.min_p),
            .repeat_penalty = repeat_penalty.value_or(defaults.repeat_penalty),
            .seed = seed.value_or(defaults.seed)};
  }
};

struct RunArguments {
  ModelArguments model;
  std::optional<std::string> prompt;
  GenerateOptions generation;
  std::string state, save_state;
  std::string json_schema, lark;  ///< Paths.
  std::optional<std::string> regex;
  SamplingArguments sampling;
  std::string profile;
  bool json = false;
};

struct BenchArguments {
  ModelArguments model;
  std::vector<int64_t> prompt = {512}, gen = {128}, depth = {1}, batch = {1};
  int64_t runs = 5;
  SamplingArguments sampling;
  std::string profile;
  bool json = false;
};

struct TuneArguments {
  ModelArguments model;
  std::vector<int64_t> prompt = {512}, depth = {256}, batch = {1};
  int64_t candidates = 12;
  bool json = false;
};

struct PerplexityArguments {
  ModelArguments model;
  std::string file;
  PerplexityOptions options;
  bool json = false;
};

struct EmbedArguments {
  ModelArguments model;
  std::string file = "-";
  bool json = false;  ///< The output is JSON either way.
};

struct QuantizeArguments {
  std::string model, format, output;
  bool json = false;
};

struct InspectArguments {
  std::string model;
  bool tensors = false;
  bool json = false;
};

struct DevicesArguments {
  bool json = false;
};

void run(const RunArguments& arguments);
void bench(const BenchArguments& arguments);
void tune(const TuneArguments& arguments);
void perplexity(const PerplexityArguments& arguments);
void embed(const EmbedArguments& arguments);
void quantize(const QuantizeArguments& arguments);
void inspect(const InspectArguments& arguments);
void devices(const DevicesArguments& arguments);

}  // namespace weft::cli
