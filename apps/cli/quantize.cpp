#include <fmt/format.h>

#include "api/gguf_export.h"
#include "commands.h"
#include "console.h"
#include "download_bar.h"
#include "formats/hub.h"
#include "models/language_model.h"

namespace weft::cli {

void quantize(const QuantizeArguments& arguments) {
  const formats::QuantizationMix& mix = formats::quantization_mix(arguments.format);
  api::export_gguf(formats::resolve_model(arguments.model, download_bar(), models::check_architecture), mix,
                   arguments.output);
  const uint64_t bytes =
      std::filesystem::is_regular_file(arguments.output) ? std::filesystem::file_size(arguments.output) : 0;
  if (arguments.json) return print_json({{"path", arguments.output}, {"format", mix.name}, {"bytes", bytes}});
  print(fmt::format("{}: {}, {}\n", arguments.output, mix.name, format_bytes(bytes)));
}

}  // namespace weft::cli
