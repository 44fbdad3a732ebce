#include "text/translation/passage.h"

#include <algorithm>
#include <utility>

namespace weft::text {
namespace {

constexpr size_t kDeepest = 32;

bool is_alphanumeric(char c) { return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); }

}  // namespace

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
  if (!passage.text.empty() && is_alphanumeric(passage.text.back())) passage.text += ' ';
  const Range range{passage.text.size(), passage.text.size() + placeholder.size()};
  siblings().push_back({.range = range, .open = std::move(source), .stands_in = true});
  passage.text += placeholder;
}

Passage PassageBuilder::finish() {
  while (!open_.empty()) close_innermost();
  placeholders_ = 0;
  return std::exchange(passage, {});
}

}  // namespace weft::text
