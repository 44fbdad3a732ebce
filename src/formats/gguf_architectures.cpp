#include "formats/gguf_architectures.h"

#include <algorithm>

#include "base/fail.h"
#include "formats/expert_stacks.h"
#include "formats/gguf_family.h"
#include "formats/json_text.h"

namespace weft::formats {
namespace {

using namespace gguf;
using nlohmann::json;

struct Architecture {
  std::string_view name;  ///< "general.architecture".
  const Family& (*family)();
  std::string_view fixed_config;  ///< JSON for the settings that the name implies.
};

const Architecture kArchitectures[] = {
    {"llama", llama, R"({"model_type": "llama", "rope_interleaved": true})"},
    {"qwen2", llama, R"({"model_type": "qwen2", "rope_interleaved": false})"},
    {"qwen3", llama, R"({"model_type": "qwen3", "rope_interleaved": false})"},
    {"qwen3moe", qwen3_moe, R"({"model_type": "qwen3_moe", "rope_interleaved": false})"},
    {"qwen35", qwen3_5, R"({"model_type": "qwen3_5_text", "value_heads_tiled": true})"},
    {"qwen35moe", qwen3_5, R"({"model_type": "qwen3_5_moe_text", "value_heads_tiled": true})"},
    {"lfm2", lfm2, R"({"model_type": "lfm2", "rope_interleaved": false})"},
    {"smollm3", llama, R"({"model_type": "smollm3", "rope_interleaved": true})"},
    {"phi3", phi3, R"({"model_type": "phi3", "rope_interleaved": false})"},
    {"gemma2", gemma, R"({"model_type": "gemma2", "rope_interleaved": false})"},
    {"gemma3", gemma, R"({"model_type": "gemma3_text", "rope_interleaved": false})"},
    {"gemma4", gemma4, R"({"model_type": "gemma4_text", "rope_interleaved": false})"},
    {"bert", bert, R"({"model_type": "bert"})"},
    {"gpt2", gpt2, R"({"model_type": "gpt2", "activation_function": "gelu_new"})"},
};

json make_config(const Checkpoint& checkpoint, const Architecture& architecture) {
  json config = parse_json(architecture.fixed_config);
  copy_settings(config, checkpoint, architecture.family().settings);

  const auto embedding = checkpoint.tensors.find("token_embd.weight");
  if (embedding == checkpoint.tensors.end() || embedding->second.shape.size() != 2) {
    fail("the matrix token_embd.weight is missing");
  }
  config["vocab_size"] = embedding->second.shape.front();
  config["tie_word_embeddings"] = !checkpoint.tensors.contains("output.weight");
  for (const std::string key : {"bos_token_id", "eos_token_id"}) {
    const json& id = member(checkpoint.gguf_metadata, "tokenizer.ggml." + key);
    if (id.is_number_integer()) config[key] = id;
  }
  if (architecture.family().finish) architecture.family().finish(config, checkpoint);
  return config;
}

// A name that is not in the table stays as it is.
std::string translate_name(const std::string& name, const TensorNames& names) {
  std::string pattern = name, layer;
  for (size_t dot = name.find('.'); dot != std::string::npos && layer.empty(); dot = name.find('.', dot + 1)) {
    layer = name.substr(dot + 1, name.find_first_not_of("0123456789", dot + 1) - dot - 1);
    if (!layer.empty()) pattern.replace(dot + 1, layer.size(), "#");
  }
  const size_t suffix = names.contains(pattern) ? pattern.size() : std::min(pattern.rfind('.'), pattern.size());
  const auto found = names.find(std::string_view(pattern).substr(0, suffix));
  if (found == names.end()) return name;
  std::string translated(found->second);
  if (const size_t mark = translated.find('#'); mark != std::string::npos) translated.replace(mark, 1, layer);
  return translated + pattern.substr(suffix);
}

std::string architecture_name(const Checkpoint& checkpoint) {
  const json& name = member(checkpoint.gguf_metadata, "general.architecture");
  if (!name.is_string()) fail("the key general.architecture is missing");
  return name;
}

void add_keys(json& metadata, std::string_view architecture, const json& config, const std::vector<Setting>& settings) {
  for (const Setting& setting : settings) {
    const json& value = member(config, setting.config);
    if (!value.is_number()) continue;
    metadata[fmt::format("{}.{}", architecture, setting.gguf)] =
        setting.kind == Kind::kReal ? json(value.get<double>()) : value;
  }
}

}  // namespace

Checkpoint with_gguf_names(const Checkpoint& model) {
  const json type = model.config["model_type"] == "mistral" ? json("llama") : model.config["model_type"];
  const auto architecture = std::ranges::find_if(
      kArchitectures, [&](const Architecture& known) { return parse_json(known.fixed_config)["model_type"] == type; });
  if (architecture == std::end(kArchitectures)) fail("weft cannot write the architecture {} as GGUF", type.dump());

  Checkpoint file{.config = parse_json(architecture->fixed_config),
                  .gguf_metadata = {{"general.architecture", architecture->name}},
                  .mappings = model.mappings};
  add_keys(file.gguf_metadata, architecture->name, model.config, architecture->family().settings);
  add_keys(file.gguf_metadata, architecture->name, member(model.config, "rope_scaling"), scaling_settings());
  TensorNames names;
  for (const auto& [gguf_name, name] : architecture->family().tensors) names.emplace(name, gguf_name);
  for (const auto& [name, tensor] : model.tensors) {
    if (name == "lm_head.weight" && !has_own_head(model)) continue;
    const std::string translated = translate_name(name, names);
    if (translated == name) fail("GGUF has no name for the tensor {:?}", name);
    file.tensors[translated] = tensor;
  }
  return file;
}

void translate_gguf_adapter(Checkpoint& adapter) {
  const std::string name = architecture_name(adapter);
  if (member(adapter.gguf_metadata, "adapter.type") != "lora") fail("this is not a LoRA adapter");
  if (adapter.gguf_metadata.contains("adapter.alora.invocation_tokens")) fail("activated LoRA is not supported");
  const auto architecture = std::ranges::find(kArchitectures, name, &Architecture::name);
  if (architecture == std::end(kArchitectures)) fail("the adapter is for the architecture '{}'", name);
  adapter.config = parse_json(architecture->fixed_config);
  if (const json& alpha = member(adapter.gguf_metadata, "adapter.lora.alpha"); alpha != 0)
    adapter.config["lora_alpha"] = alpha;

  std::map<std::string, StoredTensor> renamed;
  for (const auto& [gguf_name, tensor] : adapter.tensors) {
    const bool first = gguf_name.ends_with(".weight.lora_a");
    if (!first && !gguf_name.ends_with(".weight.lora_b")) fail("tensor {:?} is no part of a LoRA pair", gguf_name);
    std::string weight = translate_name(gguf_name.substr(0, gguf_name.rfind('.')), architecture->family().tensors);
    renamed[weight.insert(weight.rfind('.'), first ? ".lora_A" : ".lora_B")] = tensor;
  }
  adapter.tensors = std::move(renamed);
}

void translate_gguf(Checkpoint& checkpoint) {
  const std::string name = architecture_name(checkpoint);
  if (member(checkpoint.gguf_metadata, "general.type") == "adapter") fail("this is a LoRA adapter, not a model");
  const auto architecture = std::ranges::find(kArchitectures, name, &Architecture::name);
  if (architecture == std::end(kArchitectures)) {
    checkpoint.config = {{"model_type", name}};
    return;
  }

  checkpoint.config = make_config(checkpoint, *architecture);
  std::map<std::string, StoredTensor> renamed;
  for (auto& [gguf_name, tensor] : checkpoint.tensors) {
    const auto [entry, added] =
        renamed.emplace(translate_name(gguf_name, architecture->family().tensors), std::move(tensor));
    if (!added) fail("tensor {:?} appears twice", entry->first);
  }
  checkpoint.tensors = std::move(renamed);
  stack_experts(checkpoint.tensors);
}

}  // namespace weft::formats
