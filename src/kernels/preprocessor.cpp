#include "kernels/preprocessor.h"

#include <algorithm>
#include <span>

#include "base/fail.h"

namespace weft::kernels {
namespace {

using Lines = std::span<const std::string_view>;

std::string_view template_text(std::string_view name) {
  static const std::map<std::string_view, std::string_view> kTemplates{
#include "templates.inc"
  };
  const auto found = kTemplates.find(name);
  if (found == kTemplates.end()) fail("there is no kernel template '{}'", name);
  return found->second;
}

/// Removes and returns the text up to a separator, after any spaces.
std::string_view take(std::string_view& text, char separator) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

class Expander {
 public:
  explicit Expander(std::vector<const Values*> scopes) : scopes_(std::move(scopes)) {}

  void expand_text(std::string_view text) {
    std::vector<std::string_view> lines;
    while (!text.empty()) lines.push_back(take(text, '\n'));
    expand_lines(lines);
  }

  std::string output;

 private:
  template <class Map>
  const Map::mapped_type* find(Map Values::* member, std::string_view name) const {
    for (size_t i = scopes_.size(); i-- > 0;) {
      const Map& entries = scopes_[i]->*member;
      if (const auto found = entries.find(name); found != entries.end()) return &found->second;
    }
    return nullptr;
  }

  const std::string& value(std::string_view name) const {
    const std::string* text = find(&Values::texts, name);
    if (text == nullptr) fail("a kernel template needs the value '{}'", name);
    return *text;
  }

  bool holds(std::string_view condition) const {
    if (condition.starts_with('!')) return !holds(condition.substr(1));
    const std::string* text = find(&Values::texts, condition);
    return text != nullptr && !text->empty() && *text != "0";
  }

  void substitute(std::string_view line, std::string& into) const {
    for (size_t at = line.find('$'); at != line.npos; at = line.find('$')) {
      into += line.substr(0, at);
      const size_t brace = line.substr(at).starts_with("${") ? 1 : 0;
      line.remove_prefix(at + 1 + brace);
      const std::string_view name = line.substr(0, line.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_"));
      into += value(name);
      line.remove_prefix(name.size() + brace);
    }
    into += line;
  }

  /// The first line that closes, or with `or_else` divides, the block that `lines` start inside.
  static size_t block_end(Lines lines, bool or_else) {
    int depth = 0;
    for (size_t i = 0; i < lines.size(); ++i) {
      const std::string_view line = lines[i];
      if (depth == 0 && (line == "#end" || (or_else && line == "#else"))) return i;
      if (line.starts_with("#if ") || line.starts_with("#for ") || line.starts_with("#each ")) ++depth;
      if (line == "#end") --depth;
    }
    fail("a kernel template lacks an #end");
  }

  void expand_within(const Values& scope, Lines body) {
    scopes_.push_back(&scope);
    expand_lines(body);
    scopes_.pop_back();
  }

  void expand_block(std::string_view directive, std::string_view arguments, Lines lines, size_t end) {
    const Lines body = lines.first(end);
    if (directive == "#if") {
      const size_t middle = block_end(lines, true);
      expand_lines(holds(arguments) ? body.first(middle) : body.subspan(std::min(middle + 1, end)));
    } else if (directive == "#for") {
      const std::string name(take(arguments, ' '));
      const int count = std::stoi(std::isdigit(arguments[0]) != 0 ? std::string(arguments) : value(arguments));
      for (int i = 0; i < count; ++i) expand_within({{{name, i}}}, body);
    } else if (const auto* items = find(&Values::lists, arguments)) {
      for (const Values& item : *items) expand_within(item, body);
    }
  }

  void expand_lines(Lines lines) {
    while (!lines.empty()) {
      std::string_view line = lines[0];
      lines = lines.subspan(1);
      if (line.empty() || line.starts_with("//")) continue;
      if (!line.starts_with('#')) {
        substitute(line, output);
        output += '\n';
      } else if (const std::string_view directive = take(line, ' '); directive == "#include") {
        std::string path;
        substitute(line, path);
        expand_text(template_text(path));
      } else {
        const size_t end = block_end(lines, false);
        expand_block(directive, line, lines, end);
        lines = lines.subspan(end + 1);
      }
    }
  }

  std::vector<const Values*> scopes_;
};

}  // namespace

std::string Values::key() const {
  std::string key;
  for (const auto& [name, text] : texts) key.append(name).append(1, '\1').append(text).append(1, '\2');
  for (const auto& [name, items] : lists) {
    for (const Values& item : items) key.append(name).append(1, '\3').append(item.key()).append(1, '\4');
  }
  return key;
}

std::string expand(std::string_view text, std::vector<const Values*> scopes) {
  Expander expander(std::move(scopes));
  expander.expand_text(text);
  return std::move(expander.output);
}

}  // namespace weft::kernels
