#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>

#include "commands.h"
#include "console.h"
#include "open_model.h"

namespace weft::cli {

void embed(const EmbedArguments& arguments) {
  constexpr size_t kLinesAtOnce = 4096;
  std::istringstream input(read_text(arguments.file));
  Model& model = open_model(arguments.model);
  for (size_t done = 0; input; done += kLinesAtOnce) {
    std::vector<std::string> lines;
    for (std::string line; lines.size() < kLinesAtOnce && std::getline(input, line);) lines.push_back(std::move(line));
    const auto on_cut = [&](size_t index) {
      note(fmt::format("line {} was cut to {} tokens", done + index + 1, model.context()));
    };
    std::string output;
    for (const std::vector<float>& vector : model.embed(lines, on_cut))
      output += fmt::format("[{}]\n", fmt::join(vector, ","));
    print(output);
  }
}

}  // namespace weft::cli
