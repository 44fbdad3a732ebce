#include <fmt/format.h>

#include "formats/checkpoint.h"
#include "formats/gguf.h"
#include "formats/gguf_texts.h"
#include "sample_files.h"

namespace weft::formats::testing {
namespace {

using nlohmann::json;
using ::testing::ElementsAre;
using ::testing::Key;
using ::testing::UnorderedElementsAre;

std::string sized(const std::string& text) { return pack(uint64_t{text.size()}) + text; }
std::string u32(uint32_t number) { return pack(4u, number); }
std::string f32(float number) { return pack(6u, number); }
std::string text(const std::string& value) { return pack(8u) + sized(value); }

struct Tensor {
  std::string name;
  std::vector<uint64_t> dims = {2, 3};  ///< Row length first.
  uint32_t type = 0;
  std::string data = std::string(24, 'x');
};

struct Gguf {
  std::map<std::string, std::string> keys = {{"general.architecture", text("unheard-of")}};
  std::vector<Tensor> tensors;
  uint32_t version = 3;
  size_t alignment = 32;

  [[nodiscard]] std::string bytes() const {
    const auto pad = [&](std::string& part) { part.resize((part.size() + alignment - 1) / alignment * alignment); };
    std::string header = "GGUF" + pack(version, uint64_t{tensors.size()}, uint64_t{keys.size()}), data;
    for (const auto& [key, value] : keys) header += sized(key) + value;
    for (const Tensor& tensor : tensors) {
      pad(data);
      header += sized(tensor.name) + pack(static_cast<uint32_t>(tensor.dims.size()));
      for (const uint64_t dim : tensor.dims) header += pack(dim);
      header += pack(tensor.type, uint64_t{data.size()});
      data += tensor.data;
    }
    if (!tensors.empty()) pad(header);
    return header + data;
  }
};

Gguf llama_like(const std::string& name = "llama") {
  return {.keys = {{"general.architecture", text(name)},
                   {name + ".block_count", u32(13)},
                   {name + ".context_length", pack(10u, uint64_t{4096})},
                   {name + ".embedding_length", u32(64)},
                   {name + ".feed_forward_length", u32(96)},
                   {name + ".attention.head_count", u32(4)},
                   {name + ".attention.layer_norm_rms_epsilon", f32(0.5)},
                   {"tokenizer.ggml.tokens", pack(9u, 8u, uint64_t{2}) + sized("a") + sized("é")},
                   {"tokenizer.ggml.eos_token_id", u32(1)}},
          .tensors = {{"token_embd.weight"}, {"blk.12.attn_q.weight"}, {"blk.0.attn_k.bias"}, {"rope_freqs.weight"}}};
}

std::string content(const StoredTensor& tensor) { return std::string(tensor.bytes.text()); }

class GgufTest : public FolderTest {
 protected:
  Checkpoint open(const std::string& bytes) { return open_checkpoint(write("model.gguf", bytes)); }
  Checkpoint open(const Gguf& file) { return open(file.bytes()); }
  auto opening(const auto& file) {
    return [=, this] { open(file); };
  }

  fs::path write_shard(uint16_t index, std::vector<Tensor> tensors) {
    Gguf shard = index == 0 ? llama_like() : Gguf{.keys = {}};
    shard.keys.insert(
        {{"split.no", pack(2u, index)}, {"split.count", pack(2u, uint16_t{3})}, {"split.tensors.count", pack(5u, 2)}});
    shard.tensors = std::move(tensors);
    return write(fmt::format("m-{:05}-of-00003.gguf", index + 1), shard.bytes());
  }
};

TEST_F(GgufTest, ReadsEveryValueType) {
  Gguf file;
  file.keys.insert({{"u8", pack(0u, uint8_t{200})},
                    {"i8", pack(1u, int8_t{-2})},
                    {"u16", pack(2u, uint16_t{60000})},
                    {"i16", pack(3u, int16_t{-3})},
                    {"u32", u32(4'000'000'000)},
                    {"i32", pack(5u, -4)},
                    {"f32", f32(0.25)},
                    {"bool", pack(7u, true)},
                    {"nested", pack(9u, 9u, uint64_t{1}, 5u, uint64_t{2}, 7, -7)},
                    {"u64", pack(10u, uint64_t{1} << 40)},
                    {"i64", pack(11u, int64_t{-5})},
                    {"f64", pack(12u, 0.1)}});
  EXPECT_EQ(open(file).gguf_metadata, json::parse(R"({"general.architecture": "unheard-of", "u8": 200, "i8": -2,
      "u16": 60000, "i16": -3, "u32": 4000000000, "i32": -4, "f32": 0.25, "bool": true, "nested": [[7, -7]],
      "u64": 1099511627776, "i64": -5, "f64": 0.1})"));
}

TEST_F(GgufTest, FindsTensorsOfEveryFormatAtAnyAlignment) {
  for (const auto [version, alignment] : {std::pair{2u, 8u}, {3u, 24u}, {3u, 32u}, {3u, 64u}, {3u, 4096u}}) {
    Gguf file{.version = version, .alignment = alignment};
    if (alignment != 32) file.keys["general.alignment"] = u32(alignment);
    for (const WeightFormat& format : weight_formats()) {
      if (format.ggml_type == WeightFormat::kNotInGguf) continue;
      const std::string data(3 * 256 / format.block_weights * format.block_bytes,
                             static_cast<char>('A' + format.ggml_type));
      file.tensors.push_back({std::string(format.name), {256, 3}, format.ggml_type, data});
    }
    const Checkpoint checkpoint = open(file);
    for (const Tensor& written : file.tensors) {
      const StoredTensor& tensor = checkpoint.tensors.at(written.name);
      EXPECT_THAT(tensor.shape, ElementsAre(3, 256));
      EXPECT_EQ(tensor.format, &weight_format(written.name));
      EXPECT_EQ(content(tensor), written.data);
    }
  }
}

TEST_F(GgufTest, TranslatesLlama) {
  const Checkpoint checkpoint = open(llama_like());
  EXPECT_EQ(checkpoint.config, json::parse(R"({"model_type": "llama", "num_hidden_layers": 13, "hidden_size": 64,
      "max_position_embeddings": 4096, "intermediate_size": 96, "num_attention_heads": 4, "num_key_value_heads": 4,
      "head_dim": 16, "rms_norm_eps": 0.5, "rope_theta": 10000, "rope_scaling": null, "rope_interleaved": true,
      "sliding_window": null, "hidden_act": "silu", "vocab_size": 3, "tie_word_embeddings": true, "eos_token_id": 1})"));
  EXPECT_THAT(checkpoint.tensors,
              UnorderedElementsAre(Key("embed_tokens.weight"), Key("layers.12.self_attn.q_proj.weight"),
                                   Key("layers.0.self_attn.k_proj.bias"), Key("rope_freqs.weight")));
  EXPECT_EQ(checkpoint.gguf_metadata["tokenizer.ggml.tokens"], json({"a", "é"}));
}

// The time is printed, not asserted, since it depends on the machine.
TEST_F(GgufTest, OpensAVocabularyOfLlama3Size) {
  const auto numbered = [](std::string_view stem, uint64_t count) {
    std::string array = pack(9u, 8u, count);
    for (uint64_t i = 0; i < count; ++i) array += sized(fmt::format("{}{}", stem, i));
    return array;
  };
  Gguf file = llama_like();
  file.keys["tokenizer.ggml.tokens"] = numbered("tok", 128'256);
  file.keys["tokenizer.ggml.merges"] = numbered("left ", 280'147);
  file.keys["tokenizer.ggml.token_type"] = pack(9u, 5u, uint64_t{128'256}) + std::string(128'256 * 4, '\0');
  const fs::path path = write("model.gguf", file.bytes());

  const Checkpoint checkpoint = open_checkpoint(path);
  const auto last_of = [&](const char* key) {
    std::string last;
    EXPECT_TRUE(for_each_text(checkpoint.gguf_metadata[key], [&](std::string_view text) { last = text; }));
    return last;
  };
  EXPECT_EQ(last_of("tokenizer.ggml.tokens"), "tok128255");
  EXPECT_EQ(last_of("tokenizer.ggml.merges"), "left 280146");
}

TEST_F(GgufTest, TranslatesQwenWithItsOptionalSettings) {
  Gguf file = llama_like("qwen2");
  file.keys.insert({{"qwen2.attention.head_count_kv", u32(2)},
                    {"qwen2.attention.key_length", u32(32)},
                    {"qwen2.rope.freq_base", f32(1e6)}});
  file.tensors.push_back({"output.weight"});
  const Checkpoint checkpoint = open(file);
  const json expected = json::parse(R"({"model_type": "qwen2", "num_key_value_heads": 2, "head_dim": 32,
      "rope_theta": 1e6, "rope_interleaved": false, "tie_word_embeddings": false})");
  for (const auto& [key, value] : expected.items()) EXPECT_EQ(checkpoint.config.at(key), value) << key;
  EXPECT_TRUE(checkpoint.tensors.contains("lm_head.weight"));
}

TEST_F(GgufTest, TranslatesGpt2) {
  Gguf file = llama_like("gpt2");
  file.keys["gpt2.attention.layer_norm_epsilon"] = f32(0.25);
  file.tensors = {{"token_embd.weight"}, {"position_embd.weight"}, {"blk.1.attn_qkv.weight"}, {"output_norm.bias"}};
  const Checkpoint checkpoint = open(file);
  EXPECT_EQ(checkpoint.config, json::parse(R"({"model_type": "gpt2", "n_layer": 13, "n_embd": 64, "n_positions": 4096,
      "n_inner": 96, "n_head": 4, "layer_norm_epsilon": 0.25, "activation_function": "gelu_new", "vocab_size": 3,
      "tie_word_embeddings": true, "eos_token_id": 1})"));
  EXPECT_THAT(checkpoint.tensors, UnorderedElementsAre(Key("wte.weight"), Key("wpe.weight"),
                                                       Key("h.1.attn.c_attn.weight"), Key("ln_f.bias")));
  EXPECT_FALSE(checkpoint.tensors.at("h.1.attn.c_attn.weight").transposed);
}

TEST_F(GgufTest, TranslatesRopeScaling) {
  Gguf file = llama_like();
  file.keys["llama.rope.scale_linear"] = f32(2);
  EXPECT_EQ(open(file).config["rope_scaling"], json::parse(R"({"rope_type": "linear", "factor": 2})"));
  file.keys.insert({{"llama.rope.scaling.type", text("yarn")},
                    {"llama.rope.scaling.factor", f32(4)},
                    {"llama.rope.scaling.original_context_length", u32(1024)}});
  EXPECT_EQ(open(file).config["rope_scaling"],
            json::parse(R"({"rope_type": "yarn", "factor": 4, "original_max_position_embeddings": 1024})"));
  file.keys["llama.rope.scaling.type"] = text("none");
  EXPECT_TRUE(open(file).config["rope_scaling"].is_null());
}

TEST_F(GgufTest, OtherArchitecturesOpenUnderTheirOwnName) {
  const Checkpoint unknown = open(llama_like("unheard-of"));
  EXPECT_EQ(unknown.config, json({{"model_type", "unheard-of"}}));
  EXPECT_TRUE(unknown.tensors.contains("blk.12.attn_q.weight"));

  Gguf experts = llama_like();
  experts.keys["llama.expert_count"] = u32(8);
  EXPECT_EQ(open(experts).config["model_type"], "mixtral");
}

TEST_F(GgufTest, RefusesSenselessSettings) {
  for (const std::string& value : {u32(0), pack(5u, -1), f32(4), text("4"), pack(10u, uint64_t{1} << 63)}) {
    Gguf file = llama_like();
    file.keys["llama.attention.head_count"] = value;
    EXPECT_THAT(opening(file), FailsWith("model.gguf", "attention.head_count"));
  }
  Gguf file = llama_like();
  file.keys.erase("llama.block_count");
  EXPECT_THAT(opening(file), FailsWith("block_count is missing"));
}

TEST_F(GgufTest, JoinsShardsGivenAnyOfThem) {
  const std::string head(24, 'h');
  const std::vector paths = {write_shard(0, {}), write_shard(1, {{"token_embd.weight"}}),
                             write_shard(2, {{"output.weight", {6}, 0, head}})};
  for (const fs::path& path : paths) {
    const Checkpoint checkpoint = open_checkpoint(path);
    EXPECT_EQ(checkpoint.config["hidden_size"], 64);
    EXPECT_EQ(checkpoint.tensors.size(), 2u);
    EXPECT_EQ(content(checkpoint.tensors.at("lm_head.weight")), head);
  }
}

TEST_F(GgufTest, NamesWhatIsWrongWithShards) {
  const fs::path first = write_shard(0, {{"token_embd.weight"}}), second = write_shard(1, {});
  const auto open_set = [&] { (void)open_checkpoint(first); };
  EXPECT_THAT(open_set, FailsWith("m-00003-of-00003.gguf", "file not found"));
  write_shard(2, {});
  EXPECT_THAT(open_set, FailsWith("1 tensors, not the 2 declared"));
  write_shard(2, {{"token_embd.weight"}});
  EXPECT_THAT(open_set, FailsWith("in an earlier shard"));
  write("m-00003-of-00003.gguf", read_file(second));
  EXPECT_THAT(open_set, FailsWith("says shard 2 of 3"));
  EXPECT_THAT(opening(read_file(first)), FailsWith("one of 3 shards"));
}

TEST_F(GgufTest, NamesWrongFiles) {
  EXPECT_THAT([&] { (void)open_checkpoint(folder / "gone.gguf"); }, FailsWith("gone.gguf: file not found"));
  const std::pair<std::string, std::string> cases[] = {
      {"", "empty"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "git-lfs pointer"},
      {"\xEF\xBB\xBF\r\n<!DOCTYPE html><html>", "web page"},
      {"PK\3\4 and more", "PyTorch"},
      {"a\nb\nc", "not a GGUF file"},
      {Gguf{.version = 1}.bytes(), "version 1"},
      {Gguf{.version = 3 << 24}.bytes(), "big-endian"},
      {Gguf{.keys = {}}.bytes(), "general.architecture"},
  };
  for (const auto& [bytes, cause] : cases) EXPECT_THAT(opening(bytes), FailsWith("model.gguf", cause));
}

TEST_F(GgufTest, RefusesBadTensors) {
  const auto holding = [&](Tensor tensor) { return opening(Gguf{.tensors = {{"a"}, tensor}}); };
  EXPECT_THAT(holding({"w", {256}, 35}), FailsWith("\"w\"", "TQ2_0"));
  EXPECT_THAT(holding({"w", {256}, 999}), FailsWith("\"w\"", "999"));
  EXPECT_THAT(holding({"w", {33}, 2}), FailsWith("blocks of 32"));
  EXPECT_THAT(holding({"w", {1ull << 32, 1ull << 32}}), FailsWith("impossible shape"));
  EXPECT_THAT(holding({"w", {~0ull}}), FailsWith("impossible shape"));
  EXPECT_THAT(holding({"w", {1, 1, 1, 1, 1}}), FailsWith("5 dimensions"));
  EXPECT_THAT(holding({"a"}), FailsWith("appears twice"));
}

TEST_F(GgufTest, RefusesHeadersThatLie) {
  const auto with_key = [&](std::string key, std::string value) { return opening(Gguf{.keys = {{key, value}}}); };
  EXPECT_THAT(opening("GGUF" + pack(3u, ~uint64_t{0}, uint64_t{0})), FailsWith("corrupt"));
  EXPECT_THAT(with_key("k", pack(9u, 0u, uint64_t{1} << 60)), FailsWith("corrupt"));
  EXPECT_THAT(with_key("k", pack(8u, ~uint64_t{0})), FailsWith("truncated"));
  EXPECT_THAT(with_key("general.alignment", u32(0)), FailsWith("power of two"));
  EXPECT_THAT(with_key(std::string(65536, 'k'), u32(0)), FailsWith("a name of 65536 bytes"));
  EXPECT_NO_THROW(std::ignore =
                      read_gguf(write("long.gguf", Gguf{.keys = {{std::string(65535, 'k'), u32(0)}}}.bytes())));
  std::string nested = pack(9u);
  for (int depth = 0; depth < 100'000; ++depth) nested += pack(9u, uint64_t{1});
  EXPECT_THAT(with_key("k", nested), FailsWith("nested"));
}

TEST_F(GgufTest, EveryTruncationIsNamed) {
  const std::string whole = llama_like().bytes();
  for (size_t size = 1; size < whole.size(); ++size) {
    ASSERT_THAT(opening(whole.substr(0, size)), FailsWith("truncated")) << size;
  }
}

TEST_F(GgufTest, CorruptionGivesAnErrorOrTensorsInsideTheFile) {
  const std::string whole = llama_like().bytes();
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    const std::string bytes = corrupted(whole, whole.size(), random);
    try {
      const Checkpoint checkpoint = open(bytes);
      for (const auto& [name, tensor] : checkpoint.tensors) ASSERT_NE(bytes.find(content(tensor)), std::string::npos);
    } catch (const Error& error) {
      ASSERT_EQ(std::string_view(error.what()).find('\n'), std::string_view::npos);
      ++refused;
    }
  }
  EXPECT_GT(refused, 2500);
}

}  // namespace
}  // namespace weft::formats::testing
