// Which tokens a grammar allows next, through llguidance.
#pragma once

#include <weft/grammar.h>

#include "text/tokenizer.h"

struct WeftGrammarCompiler;
struct WeftMatcher;

namespace weft::text {

/// A place in a grammar. A copy goes on by itself.
class Matcher {
 public:
  Matcher(const Matcher& other);
  Matcher(Matcher&&) noexcept = default;
  Matcher& operator=(const Matcher&) = delete;
  Matcher& operator=(Matcher&&) noexcept = default;
  ~Matcher() = default;

  /// Sets bit `id % 32` of word `id / 32` for each token that may come next, and clears none. Where the text may end,
  /// those include the stop tokens. Throws Error if the grammar is too ambiguous to follow.
  void allow(std::span<uint32_t> mask);

  /// False if the grammar does not go on so. The matcher is then of no more use.
  [[nodiscard]] bool take(int32_t id);
  [[nodiscard]] bool take(std::string_view text);

 private:
  friend class GrammarCompiler;
  explicit Matcher(WeftMatcher* handle);
  std::unique_ptr<WeftMatcher, void (*)(WeftMatcher*)> handle_;
};

/// Several threads may use it at once.
class GrammarCompiler {
 public:
  static constexpr size_t kMostSourceBytes = size_t{256} << 10;

  /// `vocabulary` is the model's, which may pass the tokenizer's. Throws Error if there is no stop token.
  GrammarCompiler(const Tokenizer& tokenizer, int64_t vocabulary, std::span<const int32_t> stop_tokens);

  /// Throws Error for a grammar that is invalid or too large, or that has a rule which cannot be enforced.
  [[nodiscard]] Matcher compile(const Grammar& grammar) const;

 private:
  std::shared_ptr<WeftGrammarCompiler> handle_;
};

}  // namespace weft::text
