#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace weft::text {

/// Renders Jinja as transformers does for a chat template, with the members of `variables` in scope. Throws Error for
/// bad syntax, a call to raise_exception(), or a template that does not finish.
[[nodiscard]] std::string render_chat_template(std::string source, const nlohmann::ordered_json& variables);

}  // namespace weft::text
