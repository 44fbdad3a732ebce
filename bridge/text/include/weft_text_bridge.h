// A C ABI over the `tokenizers` and `minijinja` crates. A tokenizer may be used from several threads at once.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct WeftTokenizer WeftTokenizer;

typedef struct {
  const char* data;
  size_t size;
} WeftBytes;

/// A function that takes a sink writes to it once: its result if it succeeds, or else the error's message.
typedef struct {
  void (*write)(void* target, WeftBytes bytes);
  void* target;
} WeftSink;

/// Writes the bytes with U+FFFD in place of each sequence that is not UTF-8. All text passed below is read this way.
void weft_utf8_repair(WeftBytes bytes, WeftSink sink);

/// Writes a tokenizer.json of any version as version 2.0.
bool weft_tokenizer_upgrade(WeftBytes json, WeftSink sink);

/// Reads a tokenizer.json of version 2.0. Returns null on failure.
WeftTokenizer* weft_tokenizer_new(WeftBytes json, WeftSink error);

void weft_tokenizer_free(WeftTokenizer* tokenizer);

/// Writes the ids as 32-bit integers. `post_process` adds the tokens that the tokenizer puts around a text. Without
/// `match_special`, the spelling of a special token is plain text.
bool weft_tokenizer_encode(const WeftTokenizer* tokenizer, WeftBytes text, bool post_process, bool match_special,
                           WeftSink sink);

/// Does what comes before the model, and writes each piece as a 32-bit integer: the complement of an added token's id,
/// or the length of a word, whose bytes follow.
bool weft_tokenizer_split(const WeftTokenizer* tokenizer, WeftBytes text, bool match_special, WeftSink sink);

/// Writes the text of the ids, less special and unknown ones.
bool weft_tokenizer_decode(const WeftTokenizer* tokenizer, const uint32_t* ids, size_t count, WeftSink sink);

/// Writes a token as the vocabulary spells it; nothing for an unknown id.
bool weft_tokenizer_spelling(const WeftTokenizer* tokenizer, uint32_t id, WeftSink sink);

/// The id of the token with this spelling, or -1.
int64_t weft_tokenizer_find(const WeftTokenizer* tokenizer, WeftBytes spelling);

/// Renders a Jinja template as transformers does, with the variables of a JSON object, in at most `fuel` steps.
bool weft_template_render(WeftBytes source, WeftBytes variables, uint64_t fuel, WeftSink sink);

#ifdef __cplusplus
}
#endif
