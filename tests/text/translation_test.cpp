// Documents are read, "translated" by a dictionary, and put back together.
#include <gmock/gmock.h>
#include <weft/error.h>

#include <random>
#include <regex>
#include <set>

#include "text/translation/document_reader.h"
#include "text/translation/languages.h"
#include "text/translation/reassembly.h"

namespace weft::text {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Model = std::function<std::string(std::string)>;

std::string shout(std::string text) {
  for (char& c : text) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 32) : c;
  return std::regex_replace(text, std::regex("(\\s|\u00a0)+"), " ");
}

Model dictionary(std::map<std::string, std::string> entries) {
  return [entries = std::move(entries)](const std::string& text) { return entries.at(text); };
}

std::string translate(DocumentFormat format, std::string_view document, const Model& model = shout,
                      size_t piece = 999) {
  const auto reader = DocumentReader::of(format);
  std::string output;
  for (size_t at = 0; at <= document.size(); at += piece) {
    for (const auto& [verbatim, passage] : reader->push(document.substr(at, piece), at + piece > document.size())) {
      const auto translated = [&](const std::vector<Range>& ranges) {
        std::vector<Translated> texts;
        for (const Range range : ranges) {
          const std::string source(range.of(passage.text));
          texts.push_back({range, has_words(source) ? model(source) : source});
        }
        return texts;
      };
      const std::vector<Translated> sentences = translated(split_sentences(passage.text, "en"));
      output += verbatim + reassemble(passage, sentences, translated(marked_phrases(passage, sentences)));
    }
  }
  return output;
}

std::string html(std::string_view page, const Model& model = shout) {
  const std::string whole = translate(DocumentFormat::kHtml, page, model);
  EXPECT_EQ(translate(DocumentFormat::kHtml, page, model, 1), whole);
  return whole;
}

std::vector<std::string> sentences_of(std::string_view text, const std::string& language = "en") {
  std::vector<std::string> sentences;
  for (const Range range : split_sentences(text, language)) sentences.emplace_back(range.of(text));
  return sentences;
}

TEST(Sentences, RunOnPastAbbreviations) {
  EXPECT_THAT(sentences_of(" Dr. Lee met Mr. J. K. Smith on Jan. 5.  So did I. Use DNA. Why? "),
              ElementsAre("Dr. Lee met Mr. J. K. Smith on Jan. 5.", "So did I.", "Use DNA.", "Why?"));
  EXPECT_THAT(sentences_of("Wir sehen z. B. Hunde am 3. Mai. Gut.", "de"),
              ElementsAre("Wir sehen z. B. Hunde am 3. Mai.", "Gut."));
  EXPECT_THAT(sentences_of("你好。世界！no stop\tat all"), ElementsAre("你好。", "世界！", "no stop", "at all"));
}

TEST(Sentences, AreHalvedUntilTheyFitAndLoseNothing) {
  const auto fits = [](std::string_view piece) { return piece.size() <= 24; };
  const std::string clauses = "one two three four, five six seven eight";
  EXPECT_EQ(split_to_fit(clauses, {0, clauses.size()}, fits).at(0).of(clauses), "one two three four,");
  for (const std::string unit : {"word ", "世界", "é", "😀"}) {
    std::string text, joined;
    for (int i = 0; i < 101; ++i) text += unit;
    for (const Range piece : split_to_fit(text, {0, text.size()}, fits)) {
      EXPECT_TRUE(fits(piece.of(text)) && (text[piece.begin] & 0xc0) != 0x80);
      joined += piece.of(text);
    }
    std::erase(text, ' ');
    std::erase(joined, ' ');
    EXPECT_EQ(joined, text);
  }
}

TEST(Languages, AreFoundByAnyCodeOrName) {
  const std::vector<std::string> codes{"arb_Arab", "deu_Latn", "nob_Latn", "zho_Hans", "zho_Hant"};
  for (const char* name : {"DE", "ger", "DEU_LATN", "german", "Deutsch", "de-AT"})
    EXPECT_EQ(find_language(name, codes), "deu_Latn") << name;
  EXPECT_EQ(find_language("ar", codes), "arb_Arab");
  EXPECT_EQ(find_language("no", codes), "nob_Latn");
  EXPECT_EQ(find_language("Chinese", codes), "zho_Hans");
  EXPECT_EQ(find_language("zh-TW", codes), "zho_Hant");
  for (const char* name : {"fr", "", "d", "no such language"}) EXPECT_EQ(find_language(name, codes), std::nullopt);
}

TEST(PlainText, KeepsItsLayout) {
  for (const size_t piece : {1, 2, 999}) {
    EXPECT_EQ(translate(DocumentFormat::kText, "\uFEFF  One é.  Two.\r\n\r\n\t- 12\rlast ", shout, piece),
              "  ONE é.  TWO.\r\n\r\n\t- 12\rLAST ");
  }
  EXPECT_EQ(translate(DocumentFormat::kText, ""), "");
  EXPECT_EQ(translate(DocumentFormat::kText, "一。二。", dictionary({{"一。", "One."}, {"二。", "Two."}})),
            "One. Two.");
}

TEST(PlainText, ALineWithNoEndComesInPieces) {
  std::string line;
  while (line.size() < 200'000) line += "This is déjà vu. ";
  const std::vector<Part> parts = DocumentReader::of(DocumentFormat::kText)->push(line, false);
  ASSERT_FALSE(parts.empty());
  for (const Part& part : parts) EXPECT_TRUE(part.passage.text.ends_with("vu. "));
}

TEST(Encodings, AreReadOrRefusedWithThePlace) {
  using namespace std::string_view_literals;
  const auto reading = [](std::string_view bytes) {
    return [=] { translate(DocumentFormat::kText, bytes, shout, 3); };
  };
  EXPECT_EQ(translate(DocumentFormat::kText, "\xff\xfeh\0\xe9\0"sv, shout, 1), "Hé");
  EXPECT_EQ(translate(DocumentFormat::kText, "\xfe\xff\0h\0\xe9"sv), "Hé");
  EXPECT_THAT(reading("ok\né caf\xe9 x"), ThrowsMessage<Error>(HasSubstr("byte 0xE9 at line 2, column 6")));
  EXPECT_THAT(reading("cut \xe4\xb8"), ThrowsMessage<Error>(HasSubstr("line 1, column 5")));
  EXPECT_THAT(reading("h\0i\0"sv), ThrowsMessage<Error>(HasSubstr("UTF-16 with no byte-order mark")));
}

TEST(Html, KeepsTagsAttributesAndEntities) {
  EXPECT_EQ(html("<!DOCTYPE html>\n<title>a <b></title><P Title='a > b'>caf&eacute; &amp; 10&nbsp;km\n   a < "
                 "b<br/>x</P><!-- c > d -->"),
            "<!DOCTYPE html>\n<title>A &lt;B&gt;</title><P Title='a > b'>CAF&eacute; &amp; 10&nbsp;KM\n   A &lt; "
            "B<br/>X</P><!-- c > d -->");
}

TEST(Html, LeavesCodeAlone) {
  const std::string kept =
      "<script>if (a<b) x = '</p> y'</script><style>p > a {}</style><div translate=NO>a<div>b</div>c</div>"
      "<pre><code>a &lt; b</code></pre><p translate=no>a<p class='x notranslate'>b</p>";
  EXPECT_EQ(html(kept + "end"), kept + "END");
  EXPECT_EQ(html("<p>run <code>ls <b>-l</b></code> as <span translate=no>root</span>.</p>"),
            "<p>RUN <code>ls <b>-l</b></code> AS <span translate=no>root</span>.</p>");
  EXPECT_EQ(html("<div translate=no>a<p translate=yes>b</p>c</div>"),
            "<div translate=no>a<p translate=yes>B</p>c</div>");
  EXPECT_EQ(html("run <code>ls</code> now", [](const std::string&) { return "lauf jetzt"; }),
            "lauf <code>ls</code> jetzt");
}

TEST(Html, PutsInlineTagsAroundTheMatchingWords) {
  const Model model = dictionary({{"I have read the red book.", "Ich habe das rote Buch gelesen."},
                                  {"read", "Lesen."},
                                  {"red book", "rotes Buch"},
                                  {"red", "Rot"},
                                  {"Yes.", "Ja."}});
  EXPECT_EQ(html("<p>I have <b>read</b> the <a href=x><i>red</i> book</a>. <u>Yes.</u></p>", model),
            "<p>Ich habe das <a href=x><i>rote</i> Buch</a> <b>gelesen</b>. <u>Ja.</u></p>");
}

TEST(Html, EscapesTheModelsOutput) {
  const Model model = [](const std::string&) { return "<script>ü & x"; };
  EXPECT_EQ(html("<p>a</p>", model), "<p>&lt;script&gt;ü &amp; x</p>");
  EXPECT_EQ(html("<meta charset=ISO-8859-1>a", model), "<meta charset=ISO-8859-1>&lt;script&gt;&#252; &amp; x");
}

TEST(Html, LosesNoTagOfAnySoup) {
  const std::vector<std::string> tokens{
      "<b>",   "</b>",   "<i>", "</i>", "<p>",   "</p>",     "<code>", "</code>",          "<img>", "<br>",
      "word ", "Stop. ", "é",   "\n",   "&amp;", "<!--c-->", "7",      "<a translate=no>", "</a>",  "<li>"};
  const auto tags_of = [](const std::string& page) {
    const std::regex tag("<[^>]*>");
    return std::multiset<std::string>(std::sregex_token_iterator(page.begin(), page.end(), tag), {});
  };
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::string page;
    for (int i = 0; i < 14; ++i) page += tokens[random() % tokens.size()];
    for (const Model& model : {Model(shout), Model([](const std::string&) { return "ganz anders"; })}) {
      const std::string output = html(page, model);
      EXPECT_EQ(tags_of(output), tags_of(page)) << page;
      EXPECT_EQ(output.find('X'), std::string::npos) << page;
    }
  }
}

TEST(Subtitles, KeepTheirNumbersTimesAndLines) {
  const std::string file =
      "1\r\n00:00:01,000 --> 00:00:02,000 X1:4\r\n{\\an8}<i>one two\r\nthree four</i>\r\n\r\n"
      "2\r\n00:00:03,000 --> 00:00:04,000\r\n- who\r\n- me\r\n42\r\n3\r\n00:00:05,000 --> 00:00:06,000\r\na < b";
  std::vector<std::string> seen;
  const Model model = [&](const std::string& text) { return seen.emplace_back(shout(text)); };
  EXPECT_EQ(translate(DocumentFormat::kSrt, file, model, 5),
            "1\r\n00:00:01,000 --> 00:00:02,000 X1:4\r\n{\\an8}<i>ONE TWO\r\nTHREE FOUR</i>\r\n\r\n"
            "2\r\n00:00:03,000 --> 00:00:04,000\r\n- WHO\r\n- ME\r\n42\r\n3\r\n00:00:05,000 --> 00:00:06,000\r\nA < B");
  EXPECT_THAT(seen, ElementsAre("ONE TWO THREE FOUR", "WHO", "ME 42", "A < B"));
}

}  // namespace
}  // namespace weft::text
