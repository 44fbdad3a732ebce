// Subtitles are read in pieces, "translated" by reversing each sentence's words, and put back together.
#include <algorithm>

#include "fuzzer.h"
#include "text/translation/document_reader.h"
#include "text/translation/reassembly.h"

namespace weft::text {
namespace {

std::vector<Translated> translated(std::string_view text, const std::vector<Range>& ranges) {
  std::vector<Translated> results;
  for (const Range range : ranges) {
    std::string reversed;
    for (const Range word : split_words(range.of(text)))
      reversed.insert(0, std::string(word.of(range.of(text))) + (reversed.empty() ? "" : " "));
    results.push_back({range, reversed});
  }
  return results;
}

std::string translate(std::string_view document, size_t piece) {
  const auto reader = subtitle_reader();
  std::string output;
  for (size_t at = 0; at <= document.size(); at += piece) {
    for (const auto& [verbatim, passage] : reader->push(document.substr(at, piece), at + piece > document.size())) {
      const auto sentences = translated(passage.text, split_sentences(passage.text, "en"));
      output += verbatim + reassemble(passage, sentences, translated(passage.text, marked_phrases(passage, sentences)));
    }
  }
  return output;
}

}  // namespace
}  // namespace weft::text

void weft::fuzz::parse(std::string_view input) {
  if (text::translate(input, input.size() + 1) != text::translate(input, 1 + input.size() % 7)) std::abort();
}
