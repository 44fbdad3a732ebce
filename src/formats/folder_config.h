// config.json, as the versions of `transformers` have written it.
#pragma once

#include <nlohmann/json.hpp>

namespace weft::formats {

/// Brings the settings into the one form that Checkpoint::config describes. Throws Error.
void normalise_config(nlohmann::json& config);

/// Fills in what `transformers` assumes for this "model_type" where a file says nothing.
void add_default_settings(nlohmann::json& config);

}  // namespace weft::formats
