// Turns the templates under wgsl/ into WGSL.
//
//   $name, ${name}        the value's text
//   #if name, #if !name   … #else … #end; a value is false when it is absent, empty or 0
//   #for i count          … #end, with $i from 0; the count is a number or a value's name
//   #each list            … #end, with each item's own values in scope
//   #include path         another template
#pragma once

#include <concepts>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace weft::kernels {

struct Values {
  struct Text : std::string {
    Text() = default;
    Text(const char* text) : std::string(text) {}
    Text(std::string text) : std::string(std::move(text)) {}
    Text(std::string_view text) : std::string(text) {}
    Text(std::integral auto number) : std::string(std::to_string(number)) {}
  };

  std::map<std::string, Text, std::less<>> texts;
  std::map<std::string, std::vector<Values>, std::less<>> lists;

  /// The same for equal values, and different for others.
  [[nodiscard]] std::string key() const;
};

/// Expands a template's text. A name is looked up in the scopes from last to first.
[[nodiscard]] std::string expand(std::string_view text, std::vector<const Values*> scopes);

}  // namespace weft::kernels
