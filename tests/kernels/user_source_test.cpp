#include "kernels/user_source.h"

#include <fmt/format.h>

#include "formats/sample_files.h"

namespace weft::kernels {
namespace {

using formats::testing::FailsWith;

auto reading(const std::string& source, const KernelOptions& options = {}) {
  return [=] { (void)preprocess(source, options); };
}

TEST(UserSource, IsTheSameHoweverItWasSaved) {
  const std::string clean = preprocess("#define N 4\n#if N\n// N threads\n#endif\nN;\n", {}).wgsl;
  EXPECT_EQ(preprocess("\uFEFF#define N 4\r\n#if N \r\n// N threads\r\n#endif// N\r\nN;", {}).wgsl, clean);
  EXPECT_EQ(preprocess("#include \"part\"", {.includes = {{"part", "\uFEFF#define N 4\r\nN;\r\n"}}}).wgsl, "4;\n");
  EXPECT_THAT(reading(std::string("a;\nb\0c", 6)), FailsWith("NUL", "source:2"));
}

TEST(UserSource, CannotGrowWithoutEnd) {
  const std::string wide(5000, 'x');
  KernelOptions doubling{.defines = {{"M0", wide}}, .includes = {{"0", wide}}};
  for (int i = 1; i <= 30; ++i) {
    doubling.defines[fmt::format("M{}", i)] = fmt::format("M{0} M{0}", i - 1);
    doubling.includes[std::to_string(i)] = fmt::format("#include {0}\n#include {0}", i - 1);
  }
  EXPECT_THAT(reading("M30", doubling), FailsWith("expands to over"));
  EXPECT_THAT(reading("#include 30", doubling), FailsWith("expands to over"));
}

TEST(UserSource, CannotOverflowTheStack) {
  std::string chain, nested;
  for (int i = 0; i < 300; ++i) {
    chain += fmt::format("#define M{} M{}\n", i, i + 1);
    nested += "#ifdef A\n";
  }
  EXPECT_THAT(reading(chain + "M0"), FailsWith("macros nest"));
  EXPECT_THAT(reading(nested), FailsWith("conditions nest"));
  EXPECT_THAT(reading("#if " + std::string(200'000, 'A')), FailsWith("a condition is over"));
}

}  // namespace
}  // namespace weft::kernels
