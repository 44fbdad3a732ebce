#include "formats/model_folder.h"

#include <algorithm>

#include "formats/bitsandbytes.h"
#include "formats/expert_stacks.h"
#include "formats/file_checks.h"
#include "formats/folder_config.h"
#include "formats/json_text.h"
#include "formats/pytorch.h"
#include "formats/safetensors.h"

namespace weft::formats {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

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
  for (const auto& [whole, index] : kWeightFiles) {
    if (chosen.empty() && is_listed(folder / whole)) return {whole};
    if (!is_listed(folder / index)) continue;
    if (auto shards = read_shard_index(folder / index); chosen.empty() || shards.contains(chosen)) return shards;
  }
  if (!chosen.empty()) return {chosen};
  const auto others = files_with_extension(folder, ".safetensors");
  if (others.size() == 1) return {others.front()};
  fail("{}: found neither {} nor {}, nor an index of their shards", folder.string(), kWeightFiles[0].whole,
       kWeightFiles[1].whole);
}

bool ends_with_any(std::string_view name, std::initializer_list<std::string_view> suffixes) {
  return std::ranges::any_of(suffixes, [&](std::string_view suffix) { return name.ends_with(suffix); });
}

// Older checkpoints store attention masks and RoPE frequencies, which follow from the settings.
bool is_derived_buffer(std::string_view name) {
  return ends_with_any(name, {".attn.bias", ".attn.masked_bias", ".rotary_emb.inv_freq"});
}

// The parts for images and sound, and Qwen3.5's block that predicts further tokens.
bool is_beside_text_model(std::string_view name) {
  constexpr std::string_view kParts[] = {"vision_tower", "multi_modal_projector", "visual",          "audio_tower",
                                         "embed_vision", "embed_audio",           "vision_embedder", "mtp"};
  return std::ranges::count(kParts, name.substr(0, name.find('.'))) > 0;
}

bool is_stored_transposed(std::string_view name, const json& config) {
  return config["model_type"] == "gpt2" && ends_with_any(name, {".c_attn.weight", ".c_proj.weight", ".c_fc.weight"});
}

// The first BERT checkpoints have other names for a norm's weight and bias.
std::string with_current_suffix(std::string name) {
  if (name.ends_with("LayerNorm.gamma")) return name.replace(name.rfind('.'), std::string::npos, ".weight");
  if (name.ends_with("LayerNorm.beta")) return name.replace(name.rfind('.'), std::string::npos, ".bias");
  return name;
}

void add_tensors(Checkpoint& checkpoint, const fs::path& path) {
  Checkpoint shard = read_weights_file(path);
  checkpoint.mappings.insert(checkpoint.mappings.end(), shard.mappings.begin(), shard.mappings.end());
  for (auto& [stored_name, tensor] : shard.tensors) {
    const std::string name = with_current_suffix(without_wrapper_prefix(stored_name));
    if (is_derived_buffer(stored_name) || is_beside_text_model(name)) continue;
    tensor.transposed = tensor.shape.size() == 2 && is_stored_transposed(name, checkpoint.config);
    if (tensor.transposed && tensor.read_row) make_contiguous(tensor, checkpoint);
    if (!checkpoint.tensors.emplace(name, std::move(tensor)).second) {
      fail("{}: tensor {:?} appears twice in the model", path.string(), stored_name);
    }
  }
}

}  // namespace

bool is_weights_file(const fs::path& path) {
  return ends_with_any(path.filename().string(), {".safetensors", ".bin", ".pth", ".pt", ".st"});
}

Checkpoint read_weights_file(const fs::path& path) {
  return path.extension() == ".safetensors" || path.extension() == ".st" ? read_safetensors(path) : read_pytorch(path);
}

void make_contiguous(StoredTensor& tensor, Checkpoint& checkpoint) {
  const auto copy = std::make_shared<std::vector<std::byte>>();
  std::vector<std::byte> row;
  for (int64_t index = 0; copy->size() < tensor.bytes.size(); ++index) {
    tensor.read_row(index, row);
    copy->insert(copy->end(), row.begin(), row.end());
  }
  tensor.bytes = *copy;
  tensor.read_row = nullptr;
  checkpoint.mappings.push_back(copy);
}

std::string without_wrapper_prefix(std::string_view name) {
  for (const std::string_view prefix : {"model.", "language_model.", "model.", "transformer.", "bert.", "roberta."}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  return std::string(name);
}

json read_config(const fs::path& folder) {
  json config = read_json_object(folder / kConfigFile);
  blaming(folder / kConfigFile, [&] { normalise_config(config); });
  return config;
}

std::set<std::string> read_shard_index(const fs::path& file) {
  const json index = read_json_object(file);
  return blaming(file, [&] {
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
  blaming(folder, [&] {
    unpack_bitsandbytes(checkpoint.tensors);
    stack_experts(checkpoint.tensors);
  });
  return checkpoint;
}

}  // namespace weft::formats
