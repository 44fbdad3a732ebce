#pragma once

#include <weft/grammar.h>

#include "server/dialect.h"

namespace weft::server {

/// One call to one of these tools, or with `parallel` several, from the first opener to the end of the reply.
[[nodiscard]] Grammar call_grammar(CallSyntax syntax, std::span<const Tool> tools, bool parallel);

}  // namespace weft::server
