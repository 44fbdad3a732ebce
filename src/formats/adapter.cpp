#include "formats/adapter.h"

#include "formats/bitsandbytes.h"
#include "formats/file_checks.h"
#include "formats/gguf.h"
#include "formats/gguf_architectures.h"
#include "formats/json_text.h"
#include "formats/model_folder.h"
#include "formats/rwkv.h"

namespace weft::formats {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

void refuse_variants(const json& config) {
  if (member(config, "peft_type") != "LORA") fail("peft_type is {}, not LORA", member(config, "peft_type").dump());
  for (const char* key : {"use_dora", "use_qalora", "alpha_pattern", "layer_replication", "alora_invocation_tokens"}) {
    if (const json& value = member(config, key); !value.empty() && value != false) fail("{} is not supported", key);
  }
  // The others change the model's own weights before training.
  const json& start = member(config, "init_lora_weights");
  if (start.is_string() && start != "gaussian" && start != "eva" && start != "orthogonal")
    fail("init_lora_weights {} is not supported; convert the adapter to plain LoRA with PEFT", start.dump());
}

Checkpoint read_peft(const fs::path& folder, fs::path weights) {
  const fs::path config_file = folder / "adapter_config.json";
  json config = read_json_object(config_file);
  blaming(config_file, [&] { refuse_variants(config); });
  if (weights.empty()) weights = folder / "adapter_model.safetensors";
  if (!fs::exists(weights) && fs::exists(folder / "adapter_model.bin")) weights = folder / "adapter_model.bin";

  Checkpoint stored = read_weights_file(weights);
  Checkpoint adapter{.config = std::move(config), .mappings = std::move(stored.mappings)};
  for (auto& [name, tensor] : stored.tensors) {
    constexpr std::string_view kWrapper = "base_model.model.";
    adapter.tensors[without_wrapper_prefix(name.starts_with(kWrapper) ? name.substr(kWrapper.size()) : name)] = tensor;
  }
  blaming(weights, [&] { unpack_bitsandbytes(adapter.tensors); });
  return adapter;
}

}  // namespace

Checkpoint open_adapter(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) return read_peft(path, {});
  if (path.extension() == ".json") return read_peft(path.parent_path(), {});
  if (is_weights_file(path) && !starts_as_gguf(path)) {
    const bool has_config = fs::exists(path.parent_path() / "adapter_config.json");
    std::optional<Checkpoint> bare = has_config ? std::nullopt : read_rwkv_tensors(path);
    return bare ? std::move(*bare) : read_peft(path.parent_path(), path);
  }
  Checkpoint adapter = read_gguf(path);
  blaming(path, [&] { translate_gguf_adapter(adapter); });
  return adapter;
}

}  // namespace weft::formats
