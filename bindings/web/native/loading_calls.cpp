// The stages of a load. The host repeats each, fetching what it wants, until it gives a result.
#include <fstream>

#include "base/not_yet.h"
#include "calls.h"
#include "fetching.h"
#include "formats/hub/selection.h"
#include "formats/model_folder.h"
#include "formats/rwkv.h"
#include "loaded_model.h"
#include "models/language_model.h"
#include "text/codec.h"

namespace weft::web {
namespace {

namespace fs = std::filesystem;
using namespace formats;

constexpr char kFolder[] = "/model";

json folder_file_names(const json& /*arguments*/) { return hub::folder_files(); }

/// Gives {"files"}, or {"read"} with a file that the choice depends on.
json select_files(const json& given) {
  const hub::FileNames names = given.at("names");
  const std::string tag = given.at("tag");
  const auto choose = [](std::vector<std::string> files) { return json{{"files", std::move(files)}}; };
  if (names.contains(tag)) return choose({tag});
  if (tag.empty() && hub::has_model_folder(names)) {
    if (!fs::exists(kConfigFile)) return {{"read", kConfigFile}};
    const std::string type = read_config(".").at("model_type"), weights = hub::weights_or_index(names);
    models::check_architecture(type);
    if (!is_weights_file(weights) && !fs::exists(weights)) return {{"read", weights}};
    std::vector<std::string> files = hub::text_files(names, type);
    files.emplace_back(kConfigFile);
    if (!is_weights_file(weights)) files.push_back(weights);
    std::ranges::copy(hub::weight_files(names, "."), std::back_inserter(files));
    return choose(files);
  }
  const auto count = std::ranges::count_if(names, [](const std::string& name) { return is_weights_file(name); });
  const bool has_gguf = std::ranges::any_of(names, [](const std::string& name) { return name.ends_with(".gguf"); });
  if (tag.empty() && !has_gguf && (count == 1 || names.size() == 1)) {  // RWKV's, or a file with any name.
    std::vector<std::string> files = hub::text_files(names, "");
    std::ranges::copy_if(names, std::back_inserter(files), [&](const std::string& name) {
      return count == 0 || is_weights_file(name) || name == kConfigFile;
    });
    return choose(files);
  }
  if (names.size() == 1 && tag.empty()) return choose(hub::shards_of(*names.begin()));
  return choose(hub::require_gguf(names, tag));
}

/// With a size, the file's bytes stay with the host.
json add_file(const json& given) {
  const fs::path path = given.at("name").get<std::string>();
  if (path.has_parent_path()) fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary).write(reinterpret_cast<const char*>(bytes_in.data()), std::ssize(bytes_in));
  if (given.contains("size")) add_remote_file(path, given["size"]);
  return {};
}

json wanted(const json& /*arguments*/) {
  json ranges = json::array();
  for (const auto [file, offset, size] : take_wanted()) ranges.push_back({file, offset, size});
  return {{"ranges", ranges}, {"hubFile", std::exchange(wanted_hub_file, {})}};
}

json room(const json& range) { return reinterpret_cast<uintptr_t>(room_for({range[0], range[1], range[2]}).data()); }

/// Reads the headers, and wants at once the many small things that a load would otherwise miss one by one.
json open_files(const json& path) {
  constexpr uint64_t kSmallTensor = 64 << 10;
  const Checkpoint checkpoint = open_checkpoint(path.get<std::string>());
  const bool rwkv = is_rwkv(checkpoint);
  std::vector<std::byte> scratch;
  for (const auto& [name, tensor] : checkpoint.tensors) {
    try {
      if (tensor.shape.size() < 2 || tensor.bytes.size() <= kSmallTensor) std::ignore = tensor.bytes.view();
      if (rwkv && !tensor.shape.empty() && !tensor.bytes.empty())
        std::ignore = tensor.row(0, scratch);  // Its identity.
    } catch (const NotYet&) {                  // NOLINT(bugprone-empty-catch): it is now wanted.
    }
  }
  if (wanted_bytes() > 0) throw NotYet();
  if (rwkv) std::ignore = text::load_codec(checkpoint);  // Its vocabulary may be on the hub.
  return {};
}

json load_model(const json& given) {
  forget_put_off();
  // Checking a guess would wait for the GPU within a step.
  setenv("WEFT_NO_SPECULATION", "1", 1);
  Model& model = loaded_model.emplace(
      load(given.at("path").get<std::string>(), {.quantize = option<std::string>(given, "quantize", ""),
                                                 .context = option(given, "context", 0),
                                                 .cache_bits = option(given, "cacheBits", 16)}));
  drop_all();
  const char* kind = model.is_embedding_model() ? "embedding" : model.is_encoder_decoder() ? "translation" : "language";
  return {{"kind", kind}, {"context", model.context()}};
}

json upload_weights(const json& /*arguments*/) {
  read_ahead();
  const bool done = resume_put_off([] { return wanted_bytes() >= 16 << 20; });
  drop_unviewed();
  if (!done) throw NotYet();
  drop_all();
  return {};
}

}  // namespace

void add_loading_calls(Calls& calls) {
  fs::create_directory(kFolder);
  fs::current_path(kFolder);  // So that errors name files as the user knows them.
  calls.insert({{"folderFileNames", folder_file_names},
                {"selectFiles", select_files},
                {"addFile", add_file},
                {"wanted", wanted},
                {"room", room},
                {"openFiles", open_files},
                {"loadModel", load_model},
                {"uploadWeights", upload_weights}});
}

}  // namespace weft::web
