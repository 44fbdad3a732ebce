#include "formats/hub.h"

#include <sys/resource.h>

#include <csignal>
#include <future>
#include <optional>
#include <thread>

#include "formats/hub/checksum.h"
#include "formats/hub/selection.h"
#include "formats/hub/settings.h"
#include "mock_hub.h"
#include "sample_files.h"

namespace weft::formats::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

std::string random_bytes(size_t size) {
  std::mt19937 random(1);
  std::string bytes(size, 0);
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

std::set<std::string> names_in(const fs::path& folder) {
  std::set<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder)) names.insert(entry.path().filename().string());
  return names;
}

class HubTest : public FolderTest {
 protected:
  HubTest() {
    for (const char* name : {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_TOKEN", "HUGGING_FACE_HUB_TOKEN",
                             "HF_TOKEN_PATH", "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE", "HF_HUB_DISABLE_IMPLICIT_TOKEN",
                             "HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"}) {
      set_variable(name, "");
    }
    set_variable("HF_HOME", folder.string());
    set_variable("HF_ENDPOINT", mock.endpoint() + "/");
    set_variable("no_proxy", "*");
    mock.files = {{"config.json", R"({"model_type": "llama"})"},
                  {"model.safetensors", weights},
                  {"tokenizer.json", "{}"},
                  {"vocab.json", "{ }"},
                  {"onnx/model.onnx", "unused"},
                  {"README.md", "unused"}};
  }

  ~HubTest() override {
    for (const auto& [name, value] : saved_) value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
  }

  void set_variable(const std::string& name, const std::string& value) {
    const char* old = std::getenv(name.c_str());
    saved_.emplace(name, old ? std::optional<std::string>(old) : std::nullopt);
    setenv(name.c_str(), value.c_str(), 1);
  }

  static auto resolving(const std::string& name = "owner/repo") {
    return [=] { (void)resolve_model(name); };
  }

  bool gets_right_weights() const { return read_file(resolve_model("owner/repo") / "model.safetensors") == weights; }

  std::vector<std::string> ranges_asked_of_store() {
    std::vector<std::string> ranges;
    for (const auto& request : mock.take_requests()) {
      if (request.to_store) ranges.push_back(request.range);
    }
    return ranges;
  }

  void leave_partial(const std::string& content) {
    write(blob.lexically_relative(folder).string() + ".incomplete", content);
  }

  MockHub mock;
  const std::string weights = random_bytes(100'000);
  const fs::path repo = folder / "hub/models--owner--repo";
  const fs::path blob = repo / "blobs" / hub::sha256(weights);

 private:
  std::map<std::string, std::optional<std::string>> saved_;
};

TEST(Checksum, MatchesSha256sumAndGit) {
  EXPECT_EQ(hub::sha256("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(hub::git_blob_sha1("hello\n"), "ce013625030ba8dba906f756967f9e9ca394464a");
}

TEST(GgufChoice, MatchesWholeTags) {
  const hub::FileNames names = {
      "m-BF16.gguf",     "m.f16.gguf",      "m-Q4_K_M.gguf",       "m-UD-Q4_K_M.gguf",
      "m-Q4_0_4_4.gguf", "mmproj-F32.gguf", "mtp-model-Q8_0.gguf", "Q8_0/m-00001-of-00002.gguf"};
  EXPECT_THAT(hub::choose_gguf(names, ""), ElementsAre("m-Q4_K_M.gguf"));
  EXPECT_THAT(hub::choose_gguf(names, "F16"), ElementsAre("m.f16.gguf"));
  EXPECT_THAT(hub::choose_gguf(names, "m-UD-Q4_K_M.gguf"), ElementsAre("m-UD-Q4_K_M.gguf"));
  EXPECT_THAT(hub::choose_gguf(names, "q8_0"), ElementsAre("Q8_0/m-00001-of-00002.gguf", "Q8_0/m-00002-of-00002.gguf"));
  for (const char* tag : {"Q4_K", "Q4_0", "F32"}) EXPECT_THAT(hub::choose_gguf(names, tag), IsEmpty()) << tag;
  EXPECT_THAT(hub::choose_gguf({"only.gguf"}, ""), ElementsAre("only.gguf"));
}

TEST(TextFiles, IncludeSentencePieceOnlyForTranslation) {
  const hub::FileNames names = {"source.spm", "target_vocab.json", "tf_model.h5", "tokenizer.json", "vocab.json"};
  EXPECT_THAT(hub::text_files(names, "marian"),
              ElementsAre("tokenizer.json", "vocab.json", "source.spm", "target_vocab.json"));
  EXPECT_THAT(hub::text_files({"sentencepiece.bpe.model", "tokenizer.json"}, "xlm-roberta"),
              ElementsAre("tokenizer.json"));
}

TEST_F(HubTest, LocalPathsNeverReachTheHub) {
  EXPECT_EQ(resolve_model(folder.string()), folder);
  for (const char* name : {"model", "models/m.gguf", "./a/b", "../a", "a/b/c", "/no-such-folder", "a b/c", ""}) {
    EXPECT_THAT(resolving(name), FailsWith("file not found")) << name;
  }
  EXPECT_THAT(mock.take_requests(), IsEmpty());
}

TEST_F(HubTest, FetchesOnlyNeededFilesIntoTheStandardLayout) {
  std::vector<std::string> finished;
  const fs::path snapshot = resolve_model("owner/repo", [&](std::string_view file, uint64_t done, uint64_t total) {
    if (done == total) finished.emplace_back(file);
  });
  EXPECT_THAT(finished, ElementsAre("config.json", "tokenizer.json", "model.safetensors"));
  EXPECT_EQ(snapshot, repo / "snapshots" / mock.commit);
  EXPECT_THAT(names_in(snapshot), ElementsAre("config.json", "model.safetensors", "tokenizer.json"));
  EXPECT_EQ(fs::read_symlink(snapshot / "model.safetensors"), "../../blobs" / blob.filename());
  EXPECT_TRUE(read_file(blob) == weights);
  EXPECT_EQ(read_file(repo / "refs/main"), mock.commit);
  EXPECT_TRUE(fs::exists(folder / "hub/.locks/models--owner--repo" / (blob.filename().string() + ".lock")));
}

TEST_F(HubTest, ACachedModelMakesNoRequest) {
  const fs::path first = resolve_model("owner/repo");
  mock.take_requests();
  EXPECT_EQ(resolve_model("owner/repo"), first);
  EXPECT_THAT(mock.take_requests(), IsEmpty());
}

TEST_F(HubTest, CompletesAPartlyCachedModelAndReusesBlobsAcrossCommits) {
  fs::remove(resolve_model("owner/repo") / "tokenizer.json");
  mock.take_requests();
  mock.commit = std::string(40, 'b');
  EXPECT_EQ(read_file(resolve_model("owner/repo") / "tokenizer.json"), "{}");
  EXPECT_EQ(read_file(repo / "refs/main"), mock.commit);
  EXPECT_THAT(ranges_asked_of_store(), IsEmpty());
}

TEST_F(HubTest, FetchesTheShardsThatTheIndexNames) {
  mock.files.erase("model.safetensors");
  mock.files.insert({{"a.safetensors", "a"}, {"b.safetensors", "b"}, {"consolidated.safetensors", "c"}});
  mock.files["model.safetensors.index.json"] = R"({"weight_map": {"x": "a.safetensors", "y": "b.safetensors"}})";
  EXPECT_THAT(names_in(resolve_model("owner/repo")), ElementsAre("a.safetensors", "b.safetensors", "config.json",
                                                                 "model.safetensors.index.json", "tokenizer.json"));
}

TEST_F(HubTest, FetchesASplitGgufByItsTag) {
  mock.files = {{"q8_0/a #1-00001-of-00002.gguf", "1"}, {"q8_0/a #1-00002-of-00002.gguf", "2"}, {"a-Q4_0.gguf", "4"}};
  EXPECT_EQ(read_file(resolve_model("owner/repo")), "4");
  const fs::path first = resolve_model("owner/repo:Q8_0");
  EXPECT_EQ(read_file(first), "1");
  EXPECT_EQ(read_file(first.parent_path() / "a #1-00002-of-00002.gguf"), "2");
  EXPECT_THAT(resolving("owner/repo:Q6_K"), FailsWith("Q6_K", "a-Q4_0.gguf"));
  mock.stop();
  EXPECT_EQ(resolve_model("owner/repo:Q8_0"), first);
}

TEST_F(HubTest, ARefusedModelTypeFetchesNoWeights) {
  const auto refuse = [](std::string_view type) { throw Error("cannot run " + std::string(type)); };
  EXPECT_THAT([&] { (void)resolve_model("owner/repo", {}, refuse); }, FailsWith("cannot run llama"));
  EXPECT_THAT(ranges_asked_of_store(), IsEmpty());
}

TEST_F(HubTest, ResumesAfterEachCut) {
  mock.faults.cut_after = 40'000;
  EXPECT_TRUE(gets_right_weights());
  EXPECT_THAT(ranges_asked_of_store(), ElementsAre("", "bytes=40000-", "bytes=80000-"));
}

TEST_F(HubTest, AStuckDownloadFailsAndTheNextRunResumesIt) {
  mock.faults.never_past = 30'000;
  EXPECT_THAT(resolving(), FailsWith("model.safetensors stopped at 30000 of 100000"));
  EXPECT_FALSE(fs::exists(blob));
  mock.take_requests();
  mock.faults = {};
  EXPECT_TRUE(gets_right_weights());
  EXPECT_THAT(ranges_asked_of_store(), ElementsAre("bytes=30000-"));
}

TEST_F(HubTest, CopesWithAnIgnoredRange) {
  leave_partial(weights.substr(0, 500));
  mock.faults.ignore_range = true;
  EXPECT_TRUE(gets_right_weights());
  EXPECT_THAT(ranges_asked_of_store(), ElementsAre("bytes=500-"));
}

TEST_F(HubTest, StartsAgainIfTheEarlierPartWasWrong) {
  leave_partial("junk");
  EXPECT_TRUE(gets_right_weights());
  EXPECT_THAT(ranges_asked_of_store(), ElementsAre("bytes=4-", ""));
}

TEST_F(HubTest, WrongContentIsNeverCached) {
  const std::pair<std::string, std::string> cases[] = {{"<!DOCTYPE html><p>Sign in", "web page"},
                                                       {std::string(weights.size(), 'x'), "checksum"},
                                                       {weights + "x", "more than"}};
  for (const auto& [body, cause] : cases) {
    mock.faults.large_body = body;
    EXPECT_THAT(resolving(), FailsWith("model.safetensors", cause));
    EXPECT_FALSE(fs::exists(blob));
  }
  mock.faults = {.web_page_listing = true};
  EXPECT_THAT(resolving(), FailsWith("web page"));
}

TEST_F(HubTest, ProgressCanCancel) {
  struct Cancelled {};
  const auto cancel = [](std::string_view file, uint64_t done, uint64_t) {
    if (file == "model.safetensors" && done > 0) throw Cancelled();
  };
  mock.faults.cut_after = 40'000;
  EXPECT_THROW((void)resolve_model("owner/repo", cancel), Cancelled);
  EXPECT_FALSE(fs::exists(blob));
  EXPECT_TRUE(gets_right_weights());
}

TEST_F(HubTest, AFailedWriteIsNamedAndLeavesNoBlob) {
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{50'000, usual.rlim_max};
  const auto usual_handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  std::string message;
  try {
    resolving()();
  } catch (const Error& error) {
    message = error.what();
  }
  setrlimit(RLIMIT_FSIZE, &usual);  // Before anything is printed, since output may go to a file.
  std::signal(SIGXFSZ, usual_handler);
  EXPECT_THAT(message, ::testing::HasSubstr("cannot write"));
  EXPECT_FALSE(fs::exists(blob));
  EXPECT_TRUE(gets_right_weights());
}

// File locks belong to an open file, so threads contend for them just as processes do.
TEST_F(HubTest, TwoClientsAtOnceDownloadOnce) {
  const auto slowly = [] {
    return resolve_model("owner/repo", [](auto...) { std::this_thread::sleep_for(std::chrono::milliseconds(20)); });
  };
  auto other = std::async(std::launch::async, slowly);
  EXPECT_TRUE(read_file(slowly() / "model.safetensors") == weights);
  EXPECT_TRUE(read_file(other.get() / "model.safetensors") == weights);
  EXPECT_EQ(ranges_asked_of_store().size(), 1u);
}

TEST_F(HubTest, TheTokenGoesToTheHubAlone) {
  write("token", "test-token\r\n");
  ASSERT_TRUE(gets_right_weights());
  const auto requests = mock.take_requests();
  ASSERT_TRUE(requests.back().to_store);
  for (const auto& request : requests) EXPECT_EQ(request.authorization, request.to_store ? "" : "Bearer test-token");
}

TEST_F(HubTest, NamesFromTheHubCannotLeaveTheSnapshot) {
  mock.files = {{"../escape-Q4_0.gguf", "x"}};
  EXPECT_THAT(resolving(), FailsWith("neither GGUF"));
  mock.commit = "../escape";
  EXPECT_THAT(resolving(), FailsWith("no valid commit"));
  EXPECT_THAT(names_in(folder), IsEmpty());
}

TEST_F(HubTest, ExplainsRefusals) {
  EXPECT_THAT(resolving("owner/typo"), FailsWith("owner/typo: file not found", "404"));
  mock.faults = {.listing_status = 401};
  EXPECT_THAT(resolving(), FailsWith("no such repository", "HF_TOKEN"));
  mock.faults = {.file_status = 403};
  EXPECT_THAT(resolving(), FailsWith("403", "gated"));
  mock.faults = {.file_status = 404};
  EXPECT_THAT(resolving(), FailsWith("config.json", "404"));
  mock.faults = {.listing_status = 429};
  EXPECT_THAT(resolving(), FailsWith("try again later"));
}

TEST_F(HubTest, FetchesALoneFileOnce) {
  mock.files = {{"small.pth", weights}, {"large.pth", "unused"}};
  const fs::path path = resolve_model("owner/repo:small.pth");
  EXPECT_EQ(read_file(path), weights);
  EXPECT_THAT(names_in(path.parent_path()), ElementsAre("small.pth"));
  EXPECT_THAT(resolving("owner/repo:other.pth"), FailsWith("lacks the file other.pth"));
  mock.take_requests();
  EXPECT_EQ(resolve_hub_file("owner/repo", "small.pth"), path);
  EXPECT_THAT(mock.take_requests(), IsEmpty());
}

TEST_F(HubTest, ExplainsBeingOffline) {
  set_variable("HF_HUB_OFFLINE", "True");
  EXPECT_THAT(resolving(), FailsWith("not cached", "HF_HUB_OFFLINE"));
  EXPECT_THAT(mock.take_requests(), IsEmpty());
  set_variable("HF_HUB_OFFLINE", "0");
  set_variable("HF_HUB_ETAG_TIMEOUT", "0.5");
  mock.faults.stall = true;
  EXPECT_THAT(resolving(), FailsWith("not cached", "Timeout"));
}

TEST_F(HubTest, VariablesOverrideTheDefaults) {
  write("token", "from-file");
  set_variable("HF_TOKEN", "from-variable");
  set_variable("HOME", folder.string());
  set_variable("HF_HUB_CACHE", "~/elsewhere");
  const auto settings = hub::Settings::from_environment();
  EXPECT_EQ(settings.token, "from-variable");
  EXPECT_EQ(settings.cache, folder / "elsewhere");
  set_variable("HF_HUB_CACHE", "${HOME}/$HF_TOKEN/$WEFT_UNSET");
  EXPECT_EQ(hub::Settings::from_environment().cache, folder / "from-variable/$WEFT_UNSET");
  set_variable("HF_HUB_DOWNLOAD_TIMEOUT", "0");
  EXPECT_EQ(hub::Settings::from_environment().download_timeout.count(), 10);
  set_variable("HF_HUB_DOWNLOAD_TIMEOUT", "soon");
  EXPECT_THAT(resolving(), FailsWith("HF_HUB_DOWNLOAD_TIMEOUT"));
}

}  // namespace
}  // namespace weft::formats::testing
