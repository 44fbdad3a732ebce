// OpenAI's and LibreTranslate's endpoints. `name` is the model's, as the answer gives it.
#pragma once

#include <weft/model.h>

#include "server/call.h"

namespace weft::server {

class Writer;

[[nodiscard]] HttpResponse chat_completions(const CallPtr& call, Writer& writer, const std::string& name);
[[nodiscard]] HttpResponse completions(const CallPtr& call, Writer& writer, const std::string& name);
[[nodiscard]] HttpResponse responses(const CallPtr& call, Writer& writer, const std::string& name);

// These use the model itself, so their calls must take turns. `check` throws once the work should stop.
[[nodiscard]] HttpResponse embeddings(Call& call, Model& model, const std::string& name,
                                      const std::function<void()>& check);
[[nodiscard]] HttpResponse translate(Call& call, Model& model, const std::function<void()>& check);

[[nodiscard]] HttpResponse languages(Model& model);

}  // namespace weft::server
