// The functions that a request offers to the model.
#pragma once

#include "server/json.h"

namespace weft::server {

inline constexpr std::string_view kToolNameLetters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";

struct Tool {
  /// From an object with "name", "description", "parameters" and "strict".
  explicit Tool(Fields function);

  /// As chat templates take it.
  [[nodiscard]] Json declaration() const;
  /// Follows references to the parameters' own definitions.
  [[nodiscard]] const Json& resolve(const Json& schema) const;
  /// The types of JSON that a part of the parameters allows. Empty if it does not say.
  [[nodiscard]] std::set<std::string> types_of(const Json& schema, int depth = 0) const;

  std::string name, description;
  Json parameters;
  bool strict;  ///< Whether a keyword that cannot be enforced is an error.
};

}  // namespace weft::server
