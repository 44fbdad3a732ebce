// Text to translate, with the markup that was taken out of it.
#pragma once

#include <map>

#include "text/translation/sentences.h"

namespace weft::text {

/// Markup around a range of the text. Where the range is empty it marks a place.
struct Span {
  Range range;
  std::string open, close;
  bool stands_in = false;  ///< The range is a placeholder, and `open` is what it stands for.
  std::vector<Span> children;
};

/// Lines that may hold several sentences, and that no sentence runs out of.
struct Passage {
  std::string text;
  std::vector<Span> spans;
  bool html = false;                         ///< The translation is escaped.
  bool ascii = false;                        ///< So is all in it that is not ASCII.
  std::map<char32_t, std::string> entities;  ///< How the source spelled these characters.
};

/// A document is a series of these.
struct Part {
  std::string verbatim;  ///< Comes before the passage, and stays as it is.
  Passage passage;
};

/// Builds a passage from its text and tags, in order. Tags need not match.
class PassageBuilder {
 public:
  void add_text(std::string_view text);
  void open(std::string name, std::string tag);
  void close(std::string_view name, std::string tag);
  /// Markup with no text of its own.
  void mark(std::string tag);
  /// Markup and text that stay as they are, but count as a word of the sentence.
  void keep(std::string source);
  /// The passage, after which the builder starts again.
  [[nodiscard]] Passage finish();

  Passage passage;

 private:
  std::vector<Span>& siblings() { return open_.empty() ? passage.spans : open_.back().second.children; }
  void close_innermost();

  std::vector<std::pair<std::string, Span>> open_;
  int placeholders_ = 0;
  size_t placeholder_end_ = 0;
};

}  // namespace weft::text
