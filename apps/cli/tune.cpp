#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/loading.h"
#include "commands.h"
#include "console.h"
#include "download_bar.h"
#include "generate/scheduler.h"
#include "open_model.h"

namespace weft::cli {

void tune(const TuneArguments& arguments) {
  LoadOptions options = arguments.model.options;
  options.on_download = download_bar();
  const auto model = api::upload(api::fetch_checkpoint(arguments.model.name, options), options);
  note_software_device();

  const auto report = [&](std::string_view problem, std::string_view tiling, double microseconds) {
    if (arguments.json) return print_json({{"problem", problem}, {"tiling", tiling}, {"microseconds", microseconds}});
    print(fmt::format("{:<60} {:<22} {:>10.2f} µs\n", problem, tiling, microseconds));
  };
  generate::Scheduler scheduler(model, {.max_sequences = std::max<int64_t>(1, std::ranges::max(arguments.batch))});
  for (const int64_t batch : arguments.batch) {
    for (const int64_t depth : arguments.depth) {
      if (batch > 0) scheduler.tune({.sequences = batch, .depth = depth}, arguments.candidates, report);
    }
  }
  for (const int64_t tokens : arguments.prompt) {
    if (tokens > 0) scheduler.tune({.tokens = tokens}, arguments.candidates, report);
  }
}

}  // namespace weft::cli
