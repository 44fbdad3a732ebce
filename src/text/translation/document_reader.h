// Divides a document into what stays as it is and what is translated, as its bytes arrive.
#pragma once

#include <weft/translation.h>

#include <memory>

#include "text/translation/input_decoder.h"
#include "text/translation/passage.h"

namespace weft::text {

class DocumentReader {
 public:
  [[nodiscard]] static std::unique_ptr<DocumentReader> of(DocumentFormat format);
  virtual ~DocumentReader() = default;

  /// The parts that these bytes complete. Throws Error for bytes that are not text.
  [[nodiscard]] std::vector<Part> push(std::string_view bytes, bool last);

 protected:
  /// A longer passage is cut, so that memory stays bounded.
  static constexpr size_t kLongestPassage = size_t{1} << 16;

  virtual void read(std::string_view text, bool last) = 0;

  void add_verbatim(std::string_view text);
  void add_passage(Passage passage);
  /// Calls `on_line` with each line that the text completes, and with its line end. A very long one comes in pieces.
  void split_lines(std::string_view text, bool last,
                   const std::function<void(std::string_view, std::string_view)>& on_line);
  /// Where to cut a text that is too long: before its last sentence, or else its last word or character.
  [[nodiscard]] static size_t late_cut(std::string_view text);

  InputDecoder decoder_;

 private:
  std::vector<Part> parts_;
  std::string line_;
};

[[nodiscard]] std::unique_ptr<DocumentReader> html_reader();
[[nodiscard]] std::unique_ptr<DocumentReader> subtitle_reader();

}  // namespace weft::text
