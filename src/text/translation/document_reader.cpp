#include "text/translation/document_reader.h"

#include <utility>

#include "text/utf8.h"

namespace weft::text {
namespace {

/// Each line is a passage.
class PlainTextReader final : public DocumentReader {
  void read(std::string_view text, bool last) override {
    split_lines(text, last, [&](std::string_view line, std::string_view end) {
      has_words(line) ? add_passage({.text = std::string(line)}) : add_verbatim(line);
      add_verbatim(end);
    });
  }
};

}  // namespace

std::unique_ptr<DocumentReader> DocumentReader::of(DocumentFormat format) {
  if (format == DocumentFormat::kHtml) return html_reader();
  if (format == DocumentFormat::kSrt) return subtitle_reader();
  return std::make_unique<PlainTextReader>();
}

std::vector<Part> DocumentReader::push(std::string_view bytes, bool last) {
  do {
    const std::string_view piece = bytes.substr(0, kLongestPassage);
    bytes.remove_prefix(piece.size());
    read(decoder_.push(piece, last && bytes.empty()), last && bytes.empty());
  } while (!bytes.empty());
  return std::exchange(parts_, {});
}

void DocumentReader::add_verbatim(std::string_view text) {
  if (text.empty()) return;
  if (parts_.empty() || !parts_.back().passage.text.empty()) parts_.emplace_back();
  parts_.back().verbatim += text;
}

void DocumentReader::add_passage(Passage passage) {
  if (parts_.empty() || !parts_.back().passage.text.empty()) parts_.emplace_back();
  parts_.back().passage = std::move(passage);
}

void DocumentReader::split_lines(std::string_view text, bool last,
                                 const std::function<void(std::string_view, std::string_view)>& on_line) {
  std::string_view rest = line_ += text;
  while (!rest.empty()) {
    size_t length = rest.find_first_of("\r\n"), end = 0;
    if (length != std::string_view::npos) {
      if (rest.substr(length) == "\r" && !last) break;  // Its other half may follow.
      end = rest.substr(length).starts_with("\r\n") ? 2 : 1;
    } else if (last || rest.size() > kLongestPassage) {
      length = last ? rest.size() : late_cut(rest);
    } else {
      break;
    }
    on_line(rest.substr(0, length), rest.substr(length, end));
    rest.remove_prefix(length + end);
  }
  line_.erase(0, line_.size() - rest.size());
}

size_t DocumentReader::late_cut(std::string_view text) {
  size_t tail = text.size() - std::min<size_t>(text.size() / 2, 4096);
  tail -= unfinished_utf8_bytes(text.substr(0, tail));
  for (const std::vector<Range>& pieces : {split_sentences(text.substr(tail), ""), split_words(text.substr(tail))}) {
    if (pieces.size() > 1) return tail + pieces.back().begin;
  }
  return tail;
}

}  // namespace weft::text
