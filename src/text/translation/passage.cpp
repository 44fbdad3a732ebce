#include "text/translation/passage.h"

#include <algorithm>
#include <utility>

namespace weft::text {
namespace {

constexpr size_t kDeepest = 32;

}  // namespace

void PassageBuilder::add_text(std::string_view text) {
  const bool after_placeholder = placeholder_end_ > 0 && placeholder_end_ == passage.text.size();
  if (after_placeholder && text.find_first_of("0123456789") == 0) passage.text += ' ';  // Its number must end.
  passage.text += text;
}

void PassageBuilder::open(std::string name, std::string tag) {
  if (open_.size() == kDeepest) return mark(std::move(tag));
  open_.emplace_back(std::move(name), Span{.range = {passage.text.size()}, .open = std::move(tag)});
}

void PassageBuilder::close(std::string_view name, std::string tag) {
  if (std::ranges::none_of(open_, [&](const auto& entry) { return entry.first == name; })) return mark(std::move(tag));
  while (open_.back().first != name) close_innermost();
  open_.back().second.close = std::move(tag);
  close_innermost();
}

void PassageBuilder::close_innermost() {
  Span span = std::move(open_.back().second);
  open_.pop_back();
  span.range.end = passage.text.size();
  siblings().push_back(std::move(span));
}

void PassageBuilder::mark(std::string tag) {
  siblings().push_back({.range = {passage.text.size(), passage.text.size()}, .open = std::move(tag)});
}

void PassageBuilder::keep(std::string source) {
  // Models copy a letter with a number, as they would a product's name.
  std::string placeholder;
  do placeholder = "X" + std::to_string(++placeholders_);
  while (passage.text.find(placeholder) != std::string::npos);
  const Range range{passage.text.size(), passage.text.size() + placeholder.size()};
  siblings().push_back({.range = range, .open = std::move(source), .stands_in = true});
  passage.text += placeholder;
  placeholder_end_ = range.end;
}

Passage PassageBuilder::finish() {
  while (!open_.empty()) close_innermost();
  placeholders_ = 0;
  placeholder_end_ = 0;
  return std::exchange(passage, {});
}

}  // namespace weft::text
