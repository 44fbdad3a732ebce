// Puts a passage back together from its translated sentences.
#pragma once

#include <span>

#include "text/translation/passage.h"

namespace weft::text {

/// A range of a passage, and what it became.
struct Translated {
  Range source;
  std::string text;
};

/// The parts of sentences that have markup around them. Their own translations show where that markup belongs.
[[nodiscard]] std::vector<Range> marked_phrases(const Passage& passage, std::span<const Translated> sentences);

/// What lies between the sentences stays as it is, and so do the line ends within them, where there is room. Every tag
/// appears once, in the same parent.
[[nodiscard]] std::string reassemble(const Passage& passage, std::span<const Translated> sentences,
                                     std::span<const Translated> phrases);

}  // namespace weft::text
