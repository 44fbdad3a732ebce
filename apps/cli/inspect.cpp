#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "commands.h"
#include "console.h"
#include "download_bar.h"
#include "formats/checkpoint.h"
#include "formats/translation_files.h"
#include "text/codec.h"
#include "text/translation/vocabulary.h"

namespace weft::cli {
namespace {

using Json = nlohmann::ordered_json;

struct Totals {
  int64_t tensors = 0, parameters = 0, bytes = 0;

  void add(const formats::StoredTensor& tensor) {
    ++tensors;
    parameters += std::reduce(tensor.shape.begin(), tensor.shape.end(), int64_t{1}, std::multiplies());
    bytes += std::ssize(tensor.bytes);
  }
};

// A model without a readable tokenizer still runs on ids, so that is reported and not thrown.
Json describe_tokenizer(const formats::Checkpoint& checkpoint) {
  try {
    if (formats::is_encoder_decoder(checkpoint.config.value("model_type", "")))
      return {{"special_tokens", text::Vocabulary(checkpoint).specials()}};
    const text::Codec codec = text::load_codec(checkpoint);
    return {{"bos", codec.bos ? Json(*codec.bos) : Json()},
            {"stop_tokens", codec.stop_tokens},
            {"has_chat_template", !codec.chat_template.empty()}};
  } catch (const Error& error) {
    return {{"error", error.what()}};
  }
}

void print_section(std::string_view title, const Json& members) {
  constexpr size_t kWidest = 80;
  print(fmt::format("\n{}\n", title));
  for (const auto& [key, value] : members.items()) {
    const std::string text = value.dump(-1, ' ', true, Json::error_handler_t::replace);
    const bool cut = value.is_structured() && text.size() > kWidest;
    print(fmt::format("  {:<30} {}\n", key, cut ? text.substr(0, kWidest) + "..." : text));
  }
}

}  // namespace

void inspect(const InspectArguments& arguments) {
  const std::filesystem::path path = formats::resolve_model(arguments.model, download_bar());
  const formats::Checkpoint checkpoint = formats::open_checkpoint(path);
  const std::string architecture = checkpoint.config.value("model_type", "");
  const Json config = checkpoint.config, tokenizer = describe_tokenizer(checkpoint);
  Totals all;
  std::map<std::string_view, Totals> by_format;
  for (const auto& [name, tensor] : checkpoint.tensors) {
    all.add(tensor);
    by_format[tensor.format->name].add(tensor);
  }

  if (arguments.json) {
    Json formats = Json::object(), tensors = Json::array();
    for (const auto& [name, totals] : by_format) {
      formats[name] = {{"tensors", totals.tensors}, {"parameters", totals.parameters}, {"bytes", totals.bytes}};
    }
    for (const auto& [name, tensor] : checkpoint.tensors) {
      tensors.push_back({{"name", name}, {"shape", tensor.shape}, {"format", tensor.format->name}});
    }
    return print_json({{"path", path.string()},
                       {"architecture", architecture},
                       {"parameters", all.parameters},
                       {"bytes", all.bytes},
                       {"formats", formats},
                       {"tokenizer", tokenizer},
                       {"config", config},
                       {"tensors", tensors}});
  }

  print(fmt::format("{}\n{}, {:.1f} million parameters, {}\n\nweights\n", path.string(), architecture,
                    static_cast<double>(all.parameters) / 1e6, format_bytes(all.bytes)));
  for (const auto& [name, totals] : by_format) {
    print(fmt::format("  {:<30} {} tensors, {}\n", name, totals.tensors, format_bytes(totals.bytes)));
  }
  print_section("tokenizer", tokenizer);
  print_section("config", config);
  if (!arguments.tensors) return;
  print("\ntensors\n");
  for (const auto& [name, tensor] : checkpoint.tensors) {
    print(fmt::format("  {:<50} {:<5} {}\n", name, tensor.format->name, tensor.shape));
  }
}

}  // namespace weft::cli
