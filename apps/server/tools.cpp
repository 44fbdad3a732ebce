#include "server/tools.h"

#include "base/fail.h"

namespace weft::server {

Tool::Tool(Fields function)
    : name(function.required_text("name")),
      description(function.text("description").value_or("")),
      parameters(function.object("parameters").whole()),
      strict(function.flag("strict").value_or(false)) {
  if (name.empty() || name.size() > 128 || name.find_first_not_of(kToolNameLetters) != std::string::npos)
    function.refuse("name", "must be 1 to 128 letters, digits, underscores, dots and dashes");
  if (parameters.empty()) parameters = {{"type", "object"}, {"properties", Json::object()}};
  parameters.emplace("type", "object");
  if (parameters["type"] != "object") function.refuse("parameters", "must be the schema of an object");
}

Json Tool::declaration() const {
  return {{"type", "function"},
          {"function", {{"name", name}, {"description", description}, {"parameters", parameters}}}};
}

const Json& Tool::resolve(const Json& schema) const {
  constexpr int kMostHops = 16;
  const Json* found = &schema;
  for (int hops = 0; member(*found, "$ref").is_string(); ++hops) {
    const std::string reference = member(*found, "$ref");
    if (hops == kMostHops || !reference.starts_with('#')) fail("the tool {} cannot refer to {:.100}", name, reference);
    try {
      found = &parameters.at(Json::json_pointer(reference.substr(1)));
    } catch (const Json::exception&) {
      fail("the tool {} refers to {:.100}, which its parameters lack", name, reference);
    }
  }
  return *found;
}

std::set<std::string> Tool::types_of(const Json& schema, int depth) const {
  const Json& resolved = resolve(schema);
  std::set<std::string> types;
  for (const Json& type : member(resolved, "type")) {
    if (type.is_string()) types.insert(type.get<std::string>());
  }
  if (!types.empty() || depth == 2) return types;
  for (const char* keyword : {"anyOf", "oneOf"}) {
    for (const Json& option : member(resolved, keyword)) types.merge(types_of(option, depth + 1));
  }
  for (const Json& value : member(resolved, "enum")) types.insert(value.type_name());
  if (resolved.contains("const")) types.insert(resolved["const"].type_name());
  return types;
}

}  // namespace weft::server
