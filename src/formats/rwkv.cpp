#include "formats/rwkv.h"

#include <algorithm>

#include "base/encoding.h"
#include "formats/file_checks.h"
#include "formats/json_text.h"
#include "formats/model_folder.h"
#include "formats/pytorch.h"
#include "formats/safetensors.h"

namespace weft::formats {
namespace {

using nlohmann::json;
using Tensors = std::map<std::string, StoredTensor>;
using Replacement = std::pair<std::string_view, std::string_view>;

// Each list is applied in order, to a name with a dot at either end.
constexpr Replacement kGgufNames[] = {{".blk.", ".blocks."},      {".token_embd_norm.", ".blocks.0.ln0."},
                                      {".token_embd.", ".emb."},  {".output_norm.", ".ln_out."},
                                      {".output.", ".head."},     {".attn_norm.", ".ln1."},
                                      {".attn_norm_2.", ".ln2."}, {".time_mix_", ".att."},
                                      {".channel_mix_", ".ffn."}, {".att.ln.", ".att.ln_x."}};
constexpr Replacement kGguf6Names[] = {
    {".lerp_", ".time_maa_"}, {".att.w", ".att.time_maa_w"}, {".first.", ".time_faaaa."}, {".decay", ".time_decay"}};
constexpr Replacement kGguf7Names[] = {{".lerp_", ".x_"}};

// Those of transformers, of the RWKV project's own folders, and of flash-linear-attention.
constexpr Replacement kFolderNames[] = {{"._forward_module.", "."},
                                        {".model.", "."},
                                        {".rwkv.", "."},
                                        {".layers.", ".blocks."},
                                        {".embeddings.", ".emb."},
                                        {".lm_head.", ".head."},
                                        {".norm.", ".ln_out."},
                                        {".pre_ln.", ".ln0."},
                                        {".pre_norm.", ".ln0."},
                                        {".attn_norm.", ".ln1."},
                                        {".ffn_norm.", ".ln2."},
                                        {".attention.", ".att."},
                                        {".attn.", ".att."},
                                        {".feed_forward.", ".ffn."},
                                        {".r_proj.", ".receptance."},
                                        {".k_proj.", ".key."},
                                        {".v_proj.", ".value."},
                                        {".o_proj.", ".output."},
                                        {".g_norm.", ".ln_x."},
                                        {"_lora.lora.0.weight.", "1."},
                                        {"_lora.lora.2.weight.", "2."},
                                        {"_lora.lora.2.bias.", "0."},
                                        {".x_x.", ".x_fused."},
                                        {"_key.", "_k."},
                                        {"_value.", "_v."},
                                        {"_receptance.", "_r."},
                                        {"_gate.", "_g."}};

// web-rwkv's converter gives versions 5 and 6 the names of version 4.
constexpr Replacement kConverted5Names[] = {{".time_first.", ".time_faaaa."}};
constexpr Replacement kConverted6Names[] = {{".time_mix_", ".time_maa_"}};
constexpr Replacement kAdapterNames[] = {{".lora.0.", ".lora_A."}, {".lora.1.", ".lora_B."}};

/// The inputs whose mixes some files store as one tensor, in order.
constexpr std::string_view kMixes6 = "wkvrg", kMixes7 = "rwkvag";

constexpr std::string_view kModules[] = {"emb", "head",  "ln_out", "ln0",        "ln1",    "ln2",    "ln_x",
                                         "key", "value", "gate",   "receptance", "output", "lora_A", "lora_B"};
constexpr std::string_view kDownMatrices[] = {"w1", "a1", "v1", "g1", "time_maa_w1", "time_decay_w1"};
constexpr std::string_view kUpMatrices[] = {"w2", "a2", "v2", "g2", "time_maa_w2", "time_decay_w2"};

bool among(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::count(names, name) > 0;
}

std::string_view last_part(std::string_view name) { return name.substr(name.rfind('.') + 1); }

/// Going `back` undoes the replacements.
std::string replaced(const std::string& bare_name, std::span<const Replacement> replacements, bool back = false) {
  std::string name = "." + bare_name + ".";
  for (size_t i = 0; i < replacements.size(); ++i) {
    auto [from, to] = replacements[back ? replacements.size() - 1 - i : i];
    if (back) std::swap(from, to);
    if (const size_t at = name.find(from); at != std::string::npos) name.replace(at, from.size(), to);
  }
  return name.substr(1, name.size() - 2);
}

void rename(Tensors& tensors, std::span<const Replacement> replacements) {
  Tensors renamed;
  for (auto& [stored_name, tensor] : tensors) {
    std::string name = replaced(stored_name, replacements);
    // Modules have a weight, and plain parameters do not, whatever GGUF says.
    const std::string stem = name.ends_with(".weight") ? name.substr(0, name.rfind('.')) : name;
    name = among(kModules, last_part(stem)) ? stem + ".weight" : stem;
    if (!renamed.emplace(name, std::move(tensor)).second) fail("tensor {:?} appears twice", name);
  }
  tensors = std::move(renamed);
}

const StoredTensor& find(const Tensors& tensors, const std::string& name) {
  const auto found = tensors.find(name);
  if (found == tensors.end() || found->second.shape.empty() || found->second.bytes.empty())
    fail("the RWKV model lacks the tensor {}", name);
  return found->second;
}

int64_t elements(const StoredTensor& tensor) {
  return static_cast<int64_t>(tensor.bytes.size()) / tensor.format->block_bytes * tensor.format->block_weights;
}

/// Splits a tensor along its first axis, and names each part by a letter.
void split(Tensors& tensors, const std::string& stem, std::string_view letters, StoredTensor whole) {
  if (whole.shape.size() < 2 || whole.shape[0] != std::ssize(letters))
    fail("the tensor for {}* does not have {} parts", stem, letters.size());
  whole.shape.erase(whole.shape.begin());
  const uint64_t size = whole.bytes.size() / letters.size();
  for (size_t i = 0; i < letters.size(); ++i)
    (tensors[stem + letters[i]] = whole).bytes = whole.bytes.subspan(i * size, size);
}

/// The reverse of split(), which removes the parts. `shape` is that of each.
StoredTensor join(Tensors& tensors, const std::string& stem, std::string_view letters, std::vector<int64_t> shape) {
  std::vector<StoredTensor> parts;
  for (const char letter : letters) {
    parts.push_back(find(tensors, stem + letter));
    tensors.erase(stem + letter);
  }
  const int64_t rows = elements(parts[0]) / shape.back();
  const auto read_row = [parts, rows](int64_t row, std::vector<std::byte>& out) {
    std::vector<std::byte> scratch;
    const StoredTensor& part = parts[row / rows];
    convert(*part.format, part.row(row % rows, scratch), weight_format("f32"), out);
  };
  for (const StoredTensor& part : parts) {
    if (part.shape != parts[0].shape || part.row_major_shape().back() != shape.back())
      fail("the tensors {}* do not have the shapes that the model's settings imply", stem);
  }
  shape.insert(shape.begin(), std::ssize(parts));
  return {.shape = std::move(shape), .format = &weight_format("f32"), .bytes = parts[0].bytes, .read_row = read_row};
}

/// Swaps the last two axes of a tuned state [heads, size, size].
void transpose_heads(StoredTensor& tensor, Checkpoint& file) {
  if (tensor.shape.size() != 3 || tensor.shape[1] != tensor.shape[2]) fail("a tuned state must be [heads, size, size]");
  const auto copy = std::make_shared<std::vector<std::byte>>();
  const int64_t size = tensor.shape[1];
  StoredTensor head{.shape = {size, size}, .format = tensor.format, .transposed = true};
  std::vector<std::byte> scratch;
  for (int64_t row = 0; row < tensor.shape[0] * size; ++row) {
    head.bytes = tensor.bytes.subspan(row / size * size * size * tensor.format->block_bytes);
    std::ranges::copy(head.row(row % size, scratch), std::back_inserter(*copy));
  }
  tensor.bytes = *copy;
  file.mappings.push_back(copy);
}

/// Low-rank matrices are stored either way round, which shows in their shape unless they are square.
void reshape_parameters(Checkpoint& file, int64_t width, bool stored_as_linear) {
  Tensors reshaped;
  for (auto& [name, tensor] : file.tensors) {
    const std::string_view part = last_part(name);
    if (part == "weight" && tensor.shape.size() == 2) {
      reshaped[name] = tensor;
      continue;
    }
    if (tensor.read_row) make_contiguous(tensor, file);
    const bool down = among(kDownMatrices, part);
    if (down || among(kUpMatrices, part)) {
      if (tensor.shape.size() != (part == "time_maa_w2" ? 3 : 2))
        fail("the tensor {} has {} axes", name, tensor.shape.size());
      const int64_t first = tensor.shape.end()[-2], second = tensor.shape.back();
      tensor.transposed = first == second ? !stored_as_linear : (first == width) == down;
      if (tensor.transposed && tensor.format->quantized()) fail("the quantised tensor {} is transposed", name);
      if (part == "time_maa_w2") {
        split(reshaped, name + "_", kMixes6, tensor);
        continue;
      }
    } else if (part.ends_with("_fused")) {
      const std::string_view letters = part == "x_fused" ? kMixes7 : kMixes6;
      tensor.shape = {elements(tensor) / width, width};
      split(reshaped, name.substr(0, name.rfind('_') + 1), letters, tensor);
      continue;
    } else {
      if (part == "time_state" && member(file.config, "converted") == true) transpose_heads(tensor, file);
      tensor.shape = {elements(tensor)};
    }
    reshaped[name] = tensor;
  }
  file.tensors = std::move(reshaped);
}

int version_of(const Tensors& tensors) {
  const auto has = [&](const char* name) { return tensors.contains(std::string("blocks.0.att.") + name); };
  if (has("r_k")) return 7;
  if (has("time_maa_x") || has("time_mix_x")) return 6;
  return has("ln_x.weight") ? 5 : 4;
}

void rename_converted(Checkpoint& file, int version) {
  if (member(file.config, "converted") != true) return;
  if (version >= 5) rename(file.tensors, kConverted5Names);
  if (version == 6) rename(file.tensors, kConverted6Names);
}

/// GGUF flattens the tensor whose shape tells it in other files.
int64_t heads_of(const Checkpoint& model, int version, int64_t channels) {
  const json& stated = member(model.gguf_metadata, fmt::format("rwkv{}.wkv.head_size", version));
  if (stated.is_number_integer() && stated > 0) return channels / stated.get<int64_t>();
  const char* name = version == 7 ? "r_k" : version == 6 ? "time_faaaa" : "time_decay";
  return find(model.tensors, std::string("blocks.0.att.") + name).shape[0];
}

void add_ranks(json& config, const Tensors& tensors) {
  for (const std::string_view down : kDownMatrices) {
    const auto found = tensors.find(fmt::format("blocks.{}.att.{}", down == "v1" ? 1 : 0, down));
    if (found != tensors.end()) config[fmt::format("{}_rank", down)] = found->second.row_major_shape()[0];
  }
}

}  // namespace

bool is_rwkv(const Checkpoint& checkpoint) {
  const json& type = member(checkpoint.config, "model_type");
  return type == "rwkv" || type == "rwkv5" || type == "rwkv6" || type == "rwkv7";
}

std::optional<Checkpoint> read_rwkv_tensors(const std::filesystem::path& path) {
  const MappedFile mapped = map_file(path);
  const bool safetensors =
      mapped.text(9).find('{', 8) == 8 || path.extension() == ".safetensors" || path.extension() == ".st";
  Checkpoint file = safetensors ? read_safetensors(path) : read_pytorch(path);
  if (std::ranges::none_of(file.tensors, [](const auto& entry) {
        const std::string& name = entry.first;
        return name.find("blocks.") != std::string::npos &&
               (name.find(".att.") != std::string::npos || name.find(".ffn.key.") != std::string::npos ||
                name.find(".ffn.value.") != std::string::npos);
      })) {
    return std::nullopt;
  }
  // Other converters keep the names that web-rwkv's changes, and transpose nothing.
  const bool unchanged = std::ranges::any_of(file.tensors, [](const auto& entry) {
    return entry.first.ends_with("time_faaaa") || entry.first.ends_with("lora_A");
  });
  file.config = {{"model_type", "rwkv"}, {"converted", safetensors && !unchanged}, {"bare", true}};
  file.folder = path.has_parent_path() ? path.parent_path() : ".";
  blaming(path, [&] { rename(file.tensors, kFolderNames); });
  return file;
}

void translate_rwkv(Checkpoint& model) {
  Tensors& tensors = model.tensors;
  json& config = model.config;
  const bool gguf = model.folder.empty();
  const bool stored_as_linear =
      gguf || member(config, "converted") == true || tensors.contains("layers.0.attn.w_lora.lora.0.weight");
  if (gguf) {
    rename(tensors, kGgufNames);
    rename(tensors, config["model_type"] == "rwkv7" ? std::span<const Replacement>(kGguf7Names) : kGguf6Names);
  } else {
    rename(tensors, kFolderNames);
  }
  for (const char* name :
       {"blocks.0.ffn.s_emb.weight", "blocks.0.ffnPre.key.weight", "head_q.weight", "blocks.0.pos_emb_x"}) {
    if (tensors.contains(name)) fail("RWKV variants with the tensor {} are not supported", name);
  }
  for (const char* name : {"weight", "bias"}) {
    if (auto norm = tensors.extract(std::string("ln0.") + name)) tensors["blocks.0." + norm.key()] = norm.mapped();
  }
  for (const char* unused : {"blocks.0.att.v0", "blocks.0.att.v1", "blocks.0.att.v2"}) tensors.erase(unused);

  const int version = version_of(tensors);
  rename_converted(model, version);
  const std::vector<int64_t> embedding = find(tensors, "emb.weight").shape;
  const int64_t channels = find(tensors, "blocks.0.att.key.weight").shape[0];
  int64_t layers = 0;
  for (const auto& [name, tensor] : tensors) layers += name.ends_with(".ln1.weight") ? 1 : 0;
  const auto stated = [&](const char* key) {
    return member(model.gguf_metadata, fmt::format("rwkv{}.{}", version, key));
  };
  // Only GGUF stores the weights that "rescale_every" divides as divided.
  config.update({{"model_type", version == 4 ? "rwkv" : fmt::format("rwkv{}", version)},
                 {"vocab_size", embedding[0]},
                 {"hidden_size", embedding.back()},
                 {"attention_hidden_size", channels},
                 {"intermediate_size", find(tensors, "blocks.0.ffn.key.weight").shape[0]},
                 {"num_hidden_layers", layers},
                 {"num_attention_heads", version == 4 ? 1 : heads_of(model, version, channels)},
                 {"rescale_every", stated("rescale_every_n_layers")}});
  if (version == 5) config["decay_by_head"] = elements(find(tensors, "blocks.0.att.time_decay")) != channels;
  if (config.contains("norm_eps")) config["layer_norm_epsilon"] = config["norm_eps"];
  if (gguf) config["layer_norm_epsilon"] = stated("attention.layer_norm_epsilon");
  reshape_parameters(model, embedding.back(), stored_as_linear);
  add_ranks(config, tensors);
}

Tensors rwkv_gguf_tensors(const Checkpoint& model) {
  Tensors tensors = model.tensors;
  const bool seventh = model.config["model_type"] == "rwkv7";
  const int64_t width = model.config["hidden_size"], heads = model.config["num_attention_heads"];
  for (int64_t layer = 0; layer < model.config["num_hidden_layers"]; ++layer) {
    const std::string prefix = fmt::format("blocks.{}.att.", layer), stem = prefix + (seventh ? "x_" : "time_maa_");
    tensors[stem + "fused"] = join(tensors, stem, seventh ? kMixes7 : kMixes6, {1, 1, width});
    if (seventh) continue;
    tensors[stem + "w2"] = join(tensors, stem + "w2_", kMixes6, find(tensors, stem + "w2_w").row_major_shape());
    const int64_t channels = elements(find(tensors, prefix + "time_faaaa"));
    if (channels % heads != 0) fail("{} channels do not divide among {} heads", channels, heads);
    tensors[prefix + "time_faaaa"].shape = {heads, channels / heads};
  }
  // llama.cpp wants these in the first layer too, though it has no use for them.
  for (const char part : std::string_view(seventh ? "012" : ""))
    tensors[std::string("blocks.0.att.v") + part] = find(tensors, std::string("blocks.0.att.a") + part);

  Tensors renamed;
  for (auto& [own_name, tensor] : tensors) {
    std::string name = replaced(own_name, seventh ? std::span<const Replacement>(kGguf7Names) : kGguf6Names, true);
    name = replaced(name, kGgufNames, true);
    renamed[name.ends_with(".weight") || name.ends_with(".bias") ? name : name + ".weight"] = std::move(tensor);
  }
  return renamed;
}

void translate_rwkv_states(Checkpoint& file) {
  std::erase_if(file.tensors, [](const auto& entry) { return last_part(entry.first) != "time_state"; });
  reshape_parameters(file, 0, false);
}

Checkpoint adapt_rwkv(Checkpoint model, Checkpoint& adapter) {
  const bool converted = member(adapter.config, "converted") == true;
  rename(adapter.tensors, kFolderNames);
  rename(adapter.tensors, kAdapterNames);
  rename_converted(adapter, version_of(model.tensors));
  reshape_parameters(adapter, model.config["hidden_size"], converted);
  for (auto entry = adapter.tensors.begin(); entry != adapter.tensors.end();) {
    auto& [name, tensor] = *entry;
    if (converted && name.ends_with(".lora_A.weight")) tensor.transposed = tensor.shape.size() == 2;
    const bool whole = model.tensors.contains(name) || name.ends_with(".time_state");
    if (whole) model.tensors[name] = tensor;
    entry = whole ? adapter.tensors.erase(entry) : std::next(entry);
  }
  return model;
}

}  // namespace weft::formats
