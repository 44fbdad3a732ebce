#include "formats/checkpoint.h"
#include "sample_files.h"

namespace weft::formats::testing {
namespace {

using nlohmann::json;
using ::testing::ElementsAre;
using ::testing::Key;

std::string one_tensor(const std::string& name, const std::string& dtype = "F32", const std::string& data = "abcd") {
  const json entry = {{"dtype", dtype}, {"shape", {1}}, {"data_offsets", {0, data.size()}}};
  return safetensors_file(json{{name, entry}}.dump(), data);
}

const std::string kGpt2Header = R"({"__metadata__": {"format": "pt"},
    "transformer.h.0.attn.bias": {"dtype": "F32", "shape": [1, 1], "data_offsets": [0, 4]},
    "transformer.h.1.attn.bias": {"dtype": "BOOL", "shape": [1], "data_offsets": [4, 5]},
    "transformer.h.0.attn.c_attn.bias": {"dtype": "F32", "shape": [], "data_offsets": [5, 9]},
    "transformer.h.0.attn.c_attn.weight": {"dtype": "BF16", "shape": [1, 3], "data_offsets": [9, 15]},
    "position_ids": {"dtype": "I64", "shape": [1], "data_offsets": [15, 23]},
    "lm_head.weight": {"dtype": "F16", "shape": [0, 2], "data_offsets": [23, 23]}}  )";
const std::string kGpt2Weights = safetensors_file(kGpt2Header, "maskmbiasweightposition");

class ModelFolderTest : public FolderTest {
 protected:
  ModelFolderTest() {
    write("config.json", R"({"model_type": "gpt2"})");
    write("model.safetensors", kGpt2Weights);
  }

  json config_from(const std::string& text) {
    write("config.json", text);
    return open_checkpoint(folder).config;
  }

  auto opening_with(const std::string& name, const std::string& content) {
    return [=, this] {
      write(name, content);
      (void)open_checkpoint(folder);
    };
  }

  void write_shards() {
    fs::remove(folder / "model.safetensors");
    write("one.safetensors", one_tensor("model.a"));
    write("two.safetensors", one_tensor("b"));
    write("other.safetensors", one_tensor("c"));
    write("model.safetensors.index.json", R"({"weight_map": {"model.a": "one.safetensors", "b": "two.safetensors"}})");
  }
};

TEST_F(ModelFolderTest, ReadsWeightsAndLeavesOutBuffers) {
  const Checkpoint checkpoint = open_checkpoint(folder);
  ASSERT_THAT(checkpoint.tensors,
              ElementsAre(Key("h.0.attn.c_attn.bias"), Key("h.0.attn.c_attn.weight"), Key("lm_head.weight")));
  const StoredTensor& weight = checkpoint.tensors.at("h.0.attn.c_attn.weight");
  EXPECT_THAT(weight.shape, ElementsAre(1, 3));
  EXPECT_EQ(weight.format, &weight_format("bf16"));
  EXPECT_EQ(weight.bytes.text(), "weight");
  EXPECT_TRUE(weight.transposed);
  EXPECT_FALSE(checkpoint.tensors.at("lm_head.weight").transposed);
  EXPECT_TRUE(checkpoint.gguf_metadata.is_null());
}

TEST_F(ModelFolderTest, OpensFromAFileInside) {
  write("generation_config.json", R"({"eos_token_id": [1, 2]})");
  for (const char* name : {"config.json", "model.safetensors"}) {
    const Checkpoint checkpoint = open_checkpoint(folder / name);
    EXPECT_EQ(checkpoint.folder, folder);
    EXPECT_EQ(checkpoint.generation_config["eos_token_id"], json({1, 2}));
  }
}

TEST_F(ModelFolderTest, JoinsTheShardsThatTheIndexNames) {
  write_shards();
  EXPECT_THAT(open_checkpoint(folder).tensors, ElementsAre(Key("a"), Key("b")));
  EXPECT_THAT(open_checkpoint(folder / "two.safetensors").tensors, ElementsAre(Key("a"), Key("b")));
  EXPECT_THAT(open_checkpoint(folder / "other.safetensors").tensors, ElementsAre(Key("c")));
  EXPECT_THAT(opening_with("two.safetensors", one_tensor("a")), FailsWith("appears twice"));
  fs::remove(folder / "two.safetensors");
  EXPECT_THAT([&] { (void)open_checkpoint(folder); }, FailsWith("two.safetensors: file not found"));
}

TEST_F(ModelFolderTest, ShardsCannotLeaveTheFolder) {
  write_shards();
  for (const std::string name : {"../x", "a/../../x", "..", "/x", "..\\x", "C:x", ""}) {
    const json index = {{"weight_map", {{"a", name}}}};
    EXPECT_THAT(opening_with("model.safetensors.index.json", index.dump()), FailsWith("outside the model's folder"));
  }
}

TEST_F(ModelFolderTest, RopeSettingsHaveOneForm) {
  const json scaled =
      json::parse(R"({"model_type": "llama", "rope_theta": 5, "rope_scaling": {"rope_type": "linear", "factor": 2}})");
  const json plain = json::parse(R"({"model_type": "llama", "rope_theta": 5, "rope_scaling": null})");
  const std::pair<std::string, json> cases[] = {
      {R"("rope_parameters": {"rope_theta": 5, "rope_type": "linear", "factor": 2})", scaled},
      {R"("rope_theta": 5, "rope_scaling": {"type": "linear", "factor": 2})", scaled},
      {R"("rope_theta": 5, "rope_scaling": {"type": "linear", "rope_type": "linear", "factor": 2})", scaled},
      {R"("rope_parameters": {"rope_theta": 5, "rope_type": "default"}, "rope_scaling": {"type": "linear", "factor": 2})",
       scaled},
      {R"("rope_parameters": {"rope_theta": 5, "rope_type": "default"})", plain},
      {R"("rope_theta": 5, "rope_parameters": null)", plain},
      {R"("rope_theta": 5)", plain},
  };
  for (const auto& [keys, expected] : cases) {
    EXPECT_EQ(config_from(R"({"model_type": "llama", )" + keys + "}"), expected);
  }
}

TEST_F(ModelFolderTest, ASlidingWindowThatIsSwitchedOffIsNull) {
  const auto window = [&](const std::string& keys) {
    return config_from(R"({"sliding_window": 8, )" + keys + "}").at("sliding_window");
  };
  EXPECT_EQ(window(R"("model_type": "qwen2")"), nullptr);
  EXPECT_EQ(window(R"("model_type": "qwen2", "use_sliding_window": false)"), nullptr);
  EXPECT_EQ(window(R"("model_type": "qwen2", "use_sliding_window": true)"), 8);
  EXPECT_EQ(window(R"("model_type": "mistral")"), 8);
}

TEST_F(ModelFolderTest, ReadsJsonAsPeopleSaveIt) {
  const json config =
      config_from("\xEF\xBB\xBF{\r\n\"model_type\": \"NaN \\\" Infinity\",\r\n\"x\": [Infinity, -Infinity, NaN]}\r\n");
  EXPECT_EQ(config["model_type"], "NaN \" Infinity");
  constexpr double kLargest = std::numeric_limits<double>::max();
  EXPECT_EQ(config["x"], json({kLargest, -kLargest, nullptr}));
}

TEST_F(ModelFolderTest, NamesWhatIsWrongWithTheConfig) {
  const std::pair<std::string, std::string> cases[] = {
      {"{\n\"a\": oops\n}", "line 2"},
      {"\xFF\xFE{", "UTF-16"},
      {"[]", "JSON object"},
      {"{}", "model_type"},
      {"<html>", "web page"},
      {std::string(100'000, '['), "nested"},
      {"[" + std::string(5'000'000, ','), "values"},
      {R"({"model_type": "llama", "rope_scaling": 2})", "rope_scaling"},
  };
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(opening_with("config.json", text), FailsWith("config.json", cause));
  }
}

TEST_F(ModelFolderTest, NamesWhatIsMissing) {
  fs::remove(folder / "model.safetensors");
  EXPECT_THAT(opening_with("pytorch_model.bin", "x"), FailsWith("pytorch_model.bin", "not a PyTorch checkpoint"));
  fs::remove(folder / "config.json");
  EXPECT_THAT(opening_with("m.gguf", "x"), FailsWith("no config.json", "m.gguf"));
}

TEST_F(ModelFolderTest, NamesWhatIsWrongWithTheWeights) {
  const std::string entry = R"({"dtype": "F32", "shape": [1], "data_offsets": [0, 4]})";
  const std::pair<std::string, std::string> cases[] = {
      {"version https://git-lfs.github.com/spec/v1\n", "git-lfs"},
      {"something else entirely", "not a safetensors file"},
      {pack(~uint64_t{0}) + "{}", "truncated"},
      {one_tensor("a.weight", "F8_E4M3", "x"), R"("a.weight" has type "F8_E4M3")"},
      {one_tensor("a.qweight", "I32"), "I32"},
      {one_tensor("a", "F16"), "shape needs 2"},
      {one_tensor("a") + "tail", "no tensor owns"},
      {safetensors_file("{\"a\": " + entry + ", \"b\": " + entry + "}", "abcd"), "overlap"},
      {safetensors_file("{\"a\": " + entry + ", \"a\": " + entry + "}", "abcd"), "twice"},
      {safetensors_file(R"({"a": {"dtype": "F32", "shape": [4294967296, 4294967296], "data_offsets": [0, 0]}})", ""),
       "impossible shape"},
  };
  for (const auto& [bytes, cause] : cases) {
    EXPECT_THAT(opening_with("model.safetensors", bytes), FailsWith("model.safetensors", cause));
  }
}

TEST_F(ModelFolderTest, EveryTruncationIsNamed) {
  for (size_t size = 1; size < kGpt2Weights.size(); ++size) {
    ASSERT_THAT(opening_with("model.safetensors", kGpt2Weights.substr(0, size)), FailsWith("truncated")) << size;
  }
}

TEST_F(ModelFolderTest, CorruptionGivesAnErrorOrTensorsOfTheRightSize) {
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    write("model.safetensors", corrupted(kGpt2Weights, kGpt2Header.size() + 8, random));
    try {
      const Checkpoint checkpoint = open_checkpoint(folder);
      for (const auto& [name, tensor] : checkpoint.tensors) {
        int64_t size = tensor.format->block_bytes;
        for (const int64_t extent : tensor.shape) size *= extent;
        ASSERT_EQ(std::ssize(tensor.bytes), size);
      }
    } catch (const Error& error) {
      ASSERT_EQ(std::string_view(error.what()).find('\n'), std::string_view::npos);
      ++refused;
    }
  }
  EXPECT_GT(refused, 2500);
}

}  // namespace
}  // namespace weft::formats::testing
