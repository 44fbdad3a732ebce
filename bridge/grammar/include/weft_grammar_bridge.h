// A C ABI over the `llguidance` crate. A compiler may be used from several threads at once, and a matcher from one.
#pragma once

#include <weft_text_bridge.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct WeftGrammarCompiler WeftGrammarCompiler;
typedef struct WeftMatcher WeftMatcher;

/// Takes each token's bytes, and one or more ids that end a text. A special token is 0xFF and its spelling; an empty
/// one is never allowed. Returns null on failure.
WeftGrammarCompiler* weft_grammar_compiler_new(const WeftBytes* tokens, uint32_t count, const uint32_t* stops,
                                               size_t stop_count, WeftSink error);
void weft_grammar_compiler_free(WeftGrammarCompiler* compiler);

/// `kind` is "json_schema", "regex" or "lark". Returns null on failure. The matcher may outlive its compiler.
WeftMatcher* weft_matcher_new(const WeftGrammarCompiler* compiler, WeftBytes kind, WeftBytes source, WeftSink error);
WeftMatcher* weft_matcher_copy(const WeftMatcher* matcher);
void weft_matcher_free(WeftMatcher* matcher);

/// Sets the bit of each token that may come next, and clears none.
bool weft_matcher_allow(WeftMatcher* matcher, uint32_t* mask, size_t words, WeftSink sink);

/// False if the grammar does not go on so. The matcher is then of no more use.
bool weft_matcher_take_token(WeftMatcher* matcher, uint32_t id);
bool weft_matcher_take_text(WeftMatcher* matcher, WeftBytes text);

#ifdef __cplusplus
}
#endif
