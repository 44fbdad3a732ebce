#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "commands.h"
#include "console.h"
#include "open_model.h"

namespace weft::cli {

void perplexity(const PerplexityArguments& arguments) {
  std::string text = read_text(arguments.file);
  if (text.ends_with('\n')) text.pop_back();  // As llama-perplexity does.

  PerplexityOptions options = arguments.options;
  options.on_chunk = [](const Perplexity& so_far, int64_t total) {
    fmt::print(stderr, "[{}/{}] {:.4f}\n", so_far.chunks, total, so_far.value);
  };
  const Perplexity result = open_model(arguments.model).perplexity(text, options);
  if (!arguments.json) return print(fmt::format("perplexity {:.4f} +/- {:.4f}\n", result.value, result.standard_error));
  print_json({{"perplexity", result.value},
              {"standard_error", result.standard_error},
              {"chunks", result.chunks},
              {"context", options.context},
              {"scored_tokens", result.scored_tokens}});
}

}  // namespace weft::cli
