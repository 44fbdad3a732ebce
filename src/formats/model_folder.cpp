#include "formats/model_folder.h"

#include <algorithm>

#include "formats/file_checks.h"
#include "formats/json_text.h"
#include "formats/safetensors.h"

namespace weft::formats {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

// transformers 5 writes "rope_parameters", with the base inside. Earlier versions write "rope_theta" beside
// "rope_scaling", whose kind is under "rope_type" or, earlier still, "type".
void normalise_rope(json& config) {
  if (!config.contains("rope_parameters") && !config.contains("rope_scaling") && !config.contains("rope_theta")) return;
  json scaling = member(config, "rope_parameters");
  config.erase("rope_parameters");
  if (!scaling.is_null() && !scaling.is_object()) fail("rope_parameters is not an object");
  if (const json& older = member(config, "rope_scaling"); !older.is_null()) {
    if (!older.is_object()) fail("rope_scaling is not an object");
    if (scaling.is_object() && !older.empty()) scaling.erase("rope_type");
    scaling.update(older);
  }

  if (scaling.is_object()) {
    if (scaling.contains("rope_theta")) config["rope_theta"] = scaling["rope_theta"];
    if (scaling.contains("type")) scaling.emplace("rope_type", json(scaling["type"]));
    scaling.erase("rope_theta");
    scaling.erase("type");
    if (scaling.contains("partial_rotary_factor")) config["partial_rotary_factor"] = scaling["partial_rotary_factor"];
    if (scaling.empty() || member(scaling, "rope_type") == "default") scaling = nullptr;
  }
  config["rope_scaling"] = std::move(scaling);
}

// Qwen2 states a window even when it is switched off, as it is by default.
void normalise_sliding_window(json& config) {
  if (config["model_type"] == "qwen2" && member(config, "use_sliding_window") != true)
    config["sliding_window"] = nullptr;
}

std::vector<std::string> files_with_extension(const fs::path& folder, std::string_view extension) {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == extension) names.push_back(entry.path().filename().string());
  }
  std::ranges::sort(names);
  return names;
}

// Links count even when they dangle, so that the error names the file that is gone.
bool is_listed(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }

std::set<std::string> weight_files(const fs::path& folder, const std::string& chosen) {
  const bool sharded = is_listed(folder / kShardIndexFile);
  if (!chosen.empty()) {
    const auto shards = sharded ? read_shard_index(folder) : std::set<std::string>{};
    return shards.contains(chosen) ? shards : std::set{chosen};
  }
  if (is_listed(folder / kWeightsFile)) return {kWeightsFile};
  if (sharded) return read_shard_index(folder);

  const auto others = files_with_extension(folder, ".safetensors");
  if (others.size() == 1) return {others.front()};
  const bool pickled = !files_with_extension(folder, ".bin").empty();
  fail("{}: found neither {} nor {}{}", folder.string(), kWeightsFile, kShardIndexFile,
       pickled ? "; weft does not read PyTorch .bin files" : "");
}

std::string_view without_wrapper_prefix(std::string_view name) {
  for (const std::string_view prefix : {"model.", "transformer."}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return name;
}

bool ends_with_any(std::string_view name, std::initializer_list<std::string_view> suffixes) {
  return std::ranges::any_of(suffixes, [&](std::string_view suffix) { return name.ends_with(suffix); });
}

// Older checkpoints store attention masks and RoPE frequencies, which follow from the settings.
bool is_derived_buffer(std::string_view name) {
  return ends_with_any(name, {".attn.bias", ".attn.masked_bias", ".rotary_emb.inv_freq"});
}

bool is_stored_transposed(std::string_view name, const json& config) {
  return config["model_type"] == "gpt2" && ends_with_any(name, {".c_attn.weight", ".c_proj.weight", ".c_fc.weight"});
}

void add_tensors(Checkpoint& checkpoint, const fs::path& path) {
  Checkpoint shard = read_safetensors(path);
  checkpoint.mappings.push_back(shard.mappings.front());
  for (auto& [name, tensor] : shard.tensors) {
    if (is_derived_buffer(name)) continue;
    tensor.transposed = is_stored_transposed(name, checkpoint.config);
    if (!checkpoint.tensors.emplace(without_wrapper_prefix(name), std::move(tensor)).second) {
      fail("{}: tensor {:?} appears twice in the model", path.string(), name);
    }
  }
}

}  // namespace

json read_config(const fs::path& folder) {
  json config = read_json_object(folder / kConfigFile);
  blaming(folder / kConfigFile, [&] {
    if (!member(config, "model_type").is_string()) fail("model_type is missing");
    normalise_rope(config);
    normalise_sliding_window(config);
  });
  return config;
}

std::set<std::string> read_shard_index(const fs::path& folder) {
  const json index = read_json_object(folder / kShardIndexFile);
  return blaming(folder / kShardIndexFile, [&] {
    const json& weight_map = member(index, "weight_map");
    if (!weight_map.is_object() || weight_map.empty()) fail("weight_map is missing or empty");
    std::set<std::string> shards;
    for (const json& entry : weight_map) {
      if (!entry.is_string()) fail("weight_map holds a file name of type {}", entry.type_name());
      const auto& name = entry.get_ref<const std::string&>();
      if (!stays_inside_folder(name)) fail("shard {:?} is outside the model's folder", name);
      shards.insert(name);
    }
    return shards;
  });
}

Checkpoint read_model_folder(const fs::path& folder, const std::string& weights_file) {
  if (!is_listed(folder / kConfigFile)) {
    const auto ggufs = files_with_extension(folder, ".gguf");
    fail("{}: the folder has no {}{}", folder.string(), kConfigFile,
         ggufs.empty() ? "" : fmt::format("; for GGUF, name the file: {}", (folder / ggufs.front()).string()));
  }
  Checkpoint checkpoint{.config = read_config(folder), .folder = folder};
  if (is_listed(folder / kGenerationConfigFile)) {
    checkpoint.generation_config = read_json_object(folder / kGenerationConfigFile);
  }
  for (const std::string& file : weight_files(folder, weights_file)) add_tensors(checkpoint, folder / file);
  return checkpoint;
}

}  // namespace weft::formats
