// llguidance is larger than all the rest of the engine, so the browser has no grammars.
#include "text/grammar.h"

#include <cstdlib>

#include "base/fail.h"

namespace weft::text {

GrammarCompiler::GrammarCompiler(const Tokenizer& /*tokenizer*/, int64_t /*vocabulary*/,
                                 std::span<const int32_t> /*stop_tokens*/) {
  fail("a browser cannot follow a grammar");
}

Matcher GrammarCompiler::compile(const Grammar& /*grammar*/) const { std::abort(); }
void Matcher::allow(std::span<uint32_t> /*mask*/) { std::abort(); }
bool Matcher::take(int32_t /*id*/) { std::abort(); }

}  // namespace weft::text
