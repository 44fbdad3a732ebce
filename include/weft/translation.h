// The options and results of Model::translate().
#pragma once

#include <weft/sampling.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace weft {

enum class DocumentFormat : uint8_t { kText, kHtml, kSrt };

/// Valid only during the call that is given it.
struct TranslatedSentence {
  std::string_view source, text;
  std::span<const int32_t> source_ids;  ///< With any language tag or prefix.
  std::span<const int32_t> token_ids;   ///< With any language tag, and without the token that ends it.
  FinishReason finish_reason;           ///< kLength if the translation was cut short.
};

struct TranslateOptions {
  /// A code or a name, in any letter case: "de", "deu_Latn", "German". May be empty where the model leaves no choice.
  std::string source, target;
  int beam = 0;  ///< 1 is greedy, and 16 is the most. 0 is the model's own setting.
  DocumentFormat format = DocumentFormat::kText;
  int64_t max_tokens = 0;  ///< In the translation of one sentence. 0 follows the model's settings and the source.
  /// Given each sentence, in order, before its text is written.
  std::function<void(const TranslatedSentence&)> on_sentence;
  /// Called after each step with how many of the input's bytes are done. It may throw to cancel.
  std::function<void(uint64_t)> on_progress;
};

/// Gives the next bytes of a document, or nothing at its end. Unless told to wait, it may give an empty string.
using ByteSource = std::function<std::optional<std::string>(bool wait)>;

}  // namespace weft
