#include "text/chat_template.h"

#include <nlohmann/json.hpp>

#include "formats/sample_files.h"

namespace weft::text {
namespace {

using formats::testing::FailsWith;

std::string render(const std::string& source) {
  const auto variables =
      nlohmann::ordered_json::parse(R"({"words": [" a ", "b"], "tool": {"z": "<é>", "a": [1, null]}})");
  return render_chat_template(source, variables);
}

TEST(ChatTemplate, TrimsAroundBlocksAndEscapesNothing) {
  EXPECT_EQ(render("  {% for word in words %}\n<{{ word }}>\n  {% endfor %}\n{{ tool.z }}\n"), "< a >\n<b>\n<é>");
}

TEST(ChatTemplate, HasPythonsMethodsAndLoopControls) {
  EXPECT_EQ(render("{{ words[0].strip().upper() }} {{ 'x,y'.split(',')[-1] }} {{ words[::-1][0] }}"), "A y b");
  EXPECT_EQ(render("{% for key, _ in tool.items() %}{{ key }}{% break %}{% endfor %}"), "z");
  EXPECT_EQ(render("{% set s = namespace(n=0) %}{% for w in words %}{% set s.n = s.n + 1 %}{% endfor %}{{ s.n }}"),
            "2");
}

TEST(ChatTemplate, TojsonIsPythonsDumps) {
  EXPECT_EQ(render("{{ tool | tojson }}"), R"({"z": "<é>", "a": [1, null]})");
  EXPECT_EQ(render("{{ tool | tojson(indent=1) }}"), "{\n \"z\": \"<é>\",\n \"a\": [\n  1,\n  null\n ]\n}");
  EXPECT_EQ(render("{{ tool | tojson(sort_keys=true, ensure_ascii=true, separators=[',', ':']) }}"),
            R"({"a":[1,null],"z":"<\u00e9>"})");
}

TEST(ChatTemplate, KnowsTheDate) {
  EXPECT_THAT(render("{{ strftime_now('%d %b %Y') }}"), ::testing::MatchesRegex("[0-3][0-9] [A-Z][a-z]{2} 2[0-9]{3}"));
}

TEST(ChatTemplate, RendersAGenerationBlocksBody) {
  EXPECT_EQ(render("a {%- generation %}b{% endgeneration -%} c generation"), "abc generation");
}

TEST(ChatTemplate, FailuresAreErrors) {
  EXPECT_THAT([] { render("{{ raise_exception('Roles must alternate') }}"); }, FailsWith("Roles must alternate"));
  EXPECT_THAT([] { render("{% if %}"); }, FailsWith("chat template", "syntax error"));
  EXPECT_THAT([] { render("{{ strftime_now('%Q') }}"); }, FailsWith("bad time format"));
  EXPECT_THAT([] { render("{% for i in range(99999) %}{% for j in range(99999) %}{% endfor %}{% endfor %}"); },
              FailsWith("fuel"));
}

TEST(ChatTemplate, ReadsAnyLineEndAsJinjaDoes) {
  EXPECT_EQ(render("\uFEFF{% if true %}\r\na\r\n{{ 'b\r\n' }}{% endif %}\r\n"), "a\nb\n");
}

}  // namespace
}  // namespace weft::text
