#include "text/chat_template.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/plain_text.h"
#include "text/bridge_call.h"

namespace weft::text {
namespace {

// Templates come from downloaded files. Real ones take some hundred steps a message, and a few compare all pairs of
// messages. Making 64 bytes counts as a step too, so this bounds memory as well as time.
uint64_t most_steps(size_t variable_bytes) { return std::min<uint64_t>(4'000'000 + 16 * variable_bytes, 20'000'000); }

// Renames the statement `{% from %}`, keeping its whitespace control.
void rename_statement(std::string& source, std::string_view from, std::string_view to) {
  constexpr std::string_view kPadding = "-+ \t\n";
  for (size_t open = source.find("{%"); open != std::string::npos; open = source.find("{%", open + 2)) {
    const size_t name = source.find_first_not_of(kPadding, open + 2);
    if (name == std::string::npos || source.compare(name, from.size(), from) != 0) continue;
    const size_t close = source.find_first_not_of(kPadding, name + from.size());
    if (close != std::string::npos && source.compare(close, 2, "%}") == 0) source.replace(name, from.size(), to);
  }
}

}  // namespace

std::string render_chat_template(std::string source, const nlohmann::ordered_json& variables) {
  source = plain_text(source);  // Jinja reads any line end as a line feed.
  // transformers adds this block to mark the assistant's words for training. It renders its body as it is.
  rename_statement(source, "generation", "if true");
  rename_statement(source, "endgeneration", "endif");
  const std::string json = variables.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  return call_bridge("the chat template failed", weft_template_render, lend(source), lend(json),
                     most_steps(json.size()));
}

}  // namespace weft::text
