// How each family of models is told which languages to translate between.
#pragma once

#include "text/translation/vocabulary.h"

namespace weft::text {

struct Framing {
  std::vector<int32_t> before, after;  ///< Around the tokens of every source sentence.
  std::optional<int32_t> start_token;  ///< The decoder's first input, where that is a language tag.
  std::optional<int32_t> first_token;  ///< The same for its first output.
  std::string source_language;         ///< A short code. Empty if unknown.
  /// If not empty, each text must start with a tag such as ">>fra<<", and this is the error for one that does not.
  std::string untagged_error;

  [[nodiscard]] std::vector<int32_t> around(std::span<const int32_t> ids) const;
};

/// For a prompt that is not a translation. It has only the markers of its ends.
[[nodiscard]] Framing frame_prompt(const formats::Checkpoint& checkpoint, const Vocabulary& vocabulary);

/// A language may be empty where the model leaves no choice. Throws Error, with the model's languages, for one that it
/// lacks.
[[nodiscard]] Framing frame_translation(const formats::Checkpoint& checkpoint, const Vocabulary& vocabulary,
                                        const std::string& source, const std::string& target);

/// The codes of the languages that the model translates from, or with a `source` into. Empty if it does not say.
[[nodiscard]] std::vector<std::string> model_languages(const formats::Checkpoint& checkpoint,
                                                       const Vocabulary& vocabulary,
                                                       const std::optional<std::string>& source);

}  // namespace weft::text
