// Writers of small model files, and a temporary folder to put them in.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <weft/error.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <string>
#include <vector>

namespace weft::formats::testing {

namespace fs = std::filesystem;

/// Matches a call that throws a one-line Error holding all the parts.
template <class... Parts>
auto FailsWith(const Parts&... parts) {
  using namespace ::testing;
  return ThrowsMessage<Error>(AllOf(Not(HasSubstr("\n")), HasSubstr(parts)...));
}

inline std::string read_file(const fs::path& path) {
  std::ifstream in(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(in), {}};
}

class FolderTest : public ::testing::Test {
 protected:
  FolderTest() { fs::create_directories(folder); }
  ~FolderTest() override { fs::remove_all(folder); }

  fs::path write(const std::string& name, const std::string& content) const {
    fs::create_directories((folder / name).parent_path());
    fs::remove(folder / name);  // Leaves earlier mappings whole.
    std::ofstream(folder / name, std::ios::binary) << content;
    return folder / name;
  }

  const fs::path folder = fs::temp_directory_path() / ("weft-test-" + std::to_string(std::random_device()()));
};

template <class... Numbers>
std::string pack(Numbers... numbers) {
  return (std::string(reinterpret_cast<const char*>(&numbers), sizeof numbers) + ...);
}

/// Overwrites a few bytes among the first `span`, often with the values that break arithmetic.
inline std::string corrupted(std::string file, size_t span, std::mt19937& random) {
  for (unsigned edits = 1 + random() % 4; edits > 0; --edits) {
    const char choices[] = {'\0', '\xFF', '\x7F', '\x80', '9', '-', static_cast<char>(random())};
    file[random() % span] = choices[random() % std::size(choices)];
  }
  return file;
}

inline std::string safetensors_file(const std::string& header, const std::string& data) {
  return pack(uint64_t{header.size()}) + header + data;
}

}  // namespace weft::formats::testing
