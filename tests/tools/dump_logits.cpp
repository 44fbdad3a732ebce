// Lets the reference tests see a model's logits and token ids.
#include <weft/model.h>

#include <bit>
#include <fstream>
#include <iostream>
#include <iterator>
#include <map>
#include <utility>

#include "api/loading.h"
#include "base/fail.h"
#include "text/codec.h"

namespace {

constexpr char kUsage[] =
    "usage: weft_dump_logits MODEL IDS OUT [--step N] [--quantize FORMAT] [--context N] [--lora PATH] [--lora-scale "
    "X]\n"
    "         writes little-endian f32 logits [ids, vocabulary] for the whitespace-separated ids in the file IDS\n"
    "       weft_dump_logits MODEL --tokenize FILE\n"
    "         prints the ids of the file's text as a raw prompt\n";

std::ifstream open_input(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) weft::fail("cannot open {}", path);
  return file;
}

// Needs neither a GPU nor the weights' upload.
void print_ids(const std::string& model, const std::string& path) {
  std::ifstream file = open_input(path);
  const std::string text(std::istreambuf_iterator<char>(file), {});
  const weft::text::Codec codec = weft::text::load_codec(weft::api::fetch_checkpoint(model, {}).get());
  const char* separator = "";
  for (const int32_t id : codec.encode_prompt(text)) std::cout << std::exchange(separator, " ") << id;
  std::cout << '\n';
}

void write_logits(weft::Model model, const std::string& ids_path, const std::string& out_path, int64_t step) {
  static_assert(std::endian::native == std::endian::little);
  std::ifstream file = open_input(ids_path);
  const std::vector<int32_t> ids(std::istream_iterator<int32_t>(file), {});
  if (!file.eof()) weft::fail("{} holds something other than ids", ids_path);
  const std::vector<float> logits = model.logits(ids, step);
  std::ofstream out(out_path, std::ios::binary);
  out.write(reinterpret_cast<const char*>(logits.data()), std::ssize(logits) * sizeof(float));
  if (!out.flush()) weft::fail("cannot write {}", out_path);
}

}  // namespace

int main(int argc, char** argv) try {
  std::map<std::string, std::string> options = {{"--step", "0"},    {"--quantize", ""}, {"--tokenize", ""},
                                                {"--context", "0"}, {"--lora", ""},     {"--lora-scale", "1"}};
  std::vector<std::string> paths;
  for (int i = 1; i < argc; ++i) {
    if (const auto option = options.find(argv[i]); option != options.end() && i + 1 < argc) {
      option->second = argv[++i];
    } else {
      paths.emplace_back(argv[i]);
    }
  }
  const bool tokenize = !options["--tokenize"].empty();
  if (paths.size() != (tokenize ? 1U : 3U)) {
    std::cerr << kUsage;
    return 2;
  }
  if (tokenize) {
    print_ids(paths[0], options["--tokenize"]);
  } else {
    const weft::LoadOptions loading{.quantize = options["--quantize"],
                                    .context = std::stoll(options["--context"]),
                                    .lora = options["--lora"],
                                    .lora_scale = std::stof(options["--lora-scale"])};
    write_logits(weft::load(paths[0], loading), paths[1], paths[2], std::stoll(options["--step"]));
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "weft: " << error.what() << '\n';
  return 1;
}
