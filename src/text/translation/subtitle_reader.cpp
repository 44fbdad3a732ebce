// SubRip files. A cue is a number, a line of times, and lines of text up to a blank one.
#include <algorithm>
#include <utility>

#include "formats/letter_case.h"
#include "text/translation/document_reader.h"

namespace weft::text {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool has_only(std::string_view text, std::string_view allowed) { return text.find_first_not_of(allowed) == kNone; }

bool is_timing(std::string_view line) {
  const size_t arrow = line.find("-->");
  return arrow != kNone && line.find(':') < arrow && has_only(line.substr(0, arrow), "0123456789:,. \t");
}

/// The length of the tag that starts the text, such as <i>, </font> or {\an8}, or 0.
size_t tag_length(std::string_view text) {
  if (text.starts_with("{\\")) return text.find('}') + 1;
  if (!text.starts_with('<')) return 0;
  const size_t start = text.starts_with("</") ? 2 : 1;
  const std::string name = formats::lower_case(text.substr(start, text.find_first_of(" >") - start));
  return name == "b" || name == "i" || name == "u" || name == "s" || name == "font" ? text.find('>') + 1 : 0;
}

class SubtitleReader final : public DocumentReader {
  void read(std::string_view text, bool last) override {
    split_lines(text, last, [&](std::string_view line, std::string_view end) { add_line(line, end); });
    if (!last) return;
    add_held_text();
    end_passage();
  }

  void add_line(std::string_view line, std::string_view end) {
    // A number is text unless times follow it, even with no blank line before it.
    if (is_timing(line) || has_only(line, " \t")) {
      if (!is_timing(line)) add_held_text();
      end_passage();
      add_verbatim(std::exchange(number_, {}) + std::string(line) + std::string(end));
      return;
    }
    add_held_text();
    const std::string whole = std::string(line) + std::string(end);
    has_only(line, "0123456789 \t") ? void(number_ = whole) : add_text(whole);
  }

  void add_held_text() { add_text(std::exchange(number_, {})); }

  void add_text(std::string_view line) {
    std::string_view words = line;
    while (tag_length(words) > 0) words.remove_prefix(tag_length(words));
    // A dash starts another speaker's line.
    const size_t dash = words.starts_with('-') ? 1 : words.starts_with("–") || words.starts_with("—") ? 3 : 0;
    if (dash > 0 || source_.size() > kLongestPassage) end_passage();
    source_ += line;
    while (!line.empty()) {
      size_t length = tag_length(line);
      std::string tag(line.substr(0, length));
      if (dash > 0 && line.data() == words.data()) {
        length = std::min(line.find_first_not_of(' ', dash), line.size());
        builder_.mark(std::string(line.substr(0, length)));
      } else if (length == 0) {
        builder_.add_text(line.substr(0, length = 1));
      } else if (tag[0] == '{') {
        builder_.mark(std::move(tag));
      } else if (tag[1] == '/') {
        builder_.close(formats::lower_case(line.substr(2, 1)), std::move(tag));
      } else {
        builder_.open(formats::lower_case(line.substr(1, 1)), std::move(tag));
      }
      line.remove_prefix(length);
    }
  }

  void end_passage() {
    Passage passage = builder_.finish();
    has_words(passage.text) ? add_passage(std::move(passage)) : add_verbatim(source_);
    source_.clear();
  }

  PassageBuilder builder_;
  std::string source_;  // Of what the builder holds.
  std::string number_;  // A line that may start the next cue.
};

}  // namespace

std::unique_ptr<DocumentReader> subtitle_reader() { return std::make_unique<SubtitleReader>(); }

}  // namespace weft::text
