#pragma once

#include <weft/model.h>

namespace weft::web {

/// Each instance of the engine holds one model.
inline std::optional<Model> loaded_model;

}  // namespace weft::web
