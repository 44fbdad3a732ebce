#include "server/reply_reader.h"

#include "base/fail.h"

namespace weft::server {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";

std::string_view without_leading_spaces(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(kSpaces), text.size()));
}

std::optional<int32_t> single_token(const text::Tokenizer& tokenizer, std::string_view text) {
  const std::vector<int32_t> ids = tokenizer.encode(text);
  return !ids.empty() && tokenizer.bytes(ids.back()) == text ? std::optional(ids.back()) : std::nullopt;
}

void add_text(std::string text, std::vector<Delta>& deltas) {
  if (!text.empty()) deltas.push_back({Delta::Kind::kText, std::move(text)});
}

}  // namespace

ReplyReader::ReplyReader(std::shared_ptr<const ReplyRules> rules)
    : rules_(std::move(rules)),
      bound_(rules_->answer || rules_->must_call),
      decoder_(rules_->tokenizer, rules_->continues_text || bound_),  // A grammar counts a leading space.
      filter_(rules_->stop_strings),
      parser_(rules_->dialect.calls, rules_->tools) {
  for (const Tool& tool : rules_->tools) {
    for (std::string& opener : call_openers(rules_->dialect.calls, tool)) {
      if (std::ranges::find(openers_, opener) == openers_.end()) openers_.push_back(std::move(opener));
    }
  }
  if (rules_->answer && !rules_->must_call) matchers_.push_back(*rules_->answer);
  if (rules_->calls && bound_) matchers_.push_back(*rules_->calls);
  if (rules_->thinking == ReplyRules::Thinking::kStarted) part_ = Part::kReasoning;
  if (rules_->thinking == ReplyRules::Thinking::kNever) part_ = Part::kText;
  if (part_ == Part::kOpening && bound_) passing_token_ = single_token(rules_->tokenizer, rules_->dialect.think_open);
}

void ReplyReader::allow(std::span<uint32_t> mask) {
  if (part_ == Part::kReasoning || matchers_.empty()) {
    std::ranges::fill(mask, UINT32_MAX);
    if (!bound_) return;
    for (const int32_t token : rules_->stop_tokens) mask[token / 32] &= ~(1U << token % 32);
    return;
  }
  for (text::Matcher& matcher : matchers_) matcher.allow(mask);
  if (passing_token_) mask[*passing_token_ / 32] |= 1U << *passing_token_ % 32;
}

bool ReplyReader::push(int32_t token, std::optional<ScoredToken> scored, std::vector<Delta>& deltas) {
  if (std::exchange(passing_token_, {}) == token) {
    if (part_ == Part::kOpening) start_part(Part::kReasoning);
    reasoning_tokens_ += 1;
    return true;
  }
  const Part before = part_;
  if (part_ != Part::kReasoning && !matchers_.empty()) {
    std::erase_if(matchers_, [&](text::Matcher& matcher) { return !matcher.take(token); });
    if (matchers_.empty()) fail("cannot follow the grammar past the token {}", token);
  }
  const size_t known = deltas.size();
  pending_ += decoder_.push(token);
  read(/*end=*/false, deltas);
  if (before == Part::kReasoning || part_ == Part::kReasoning) {
    reasoning_tokens_ += 1;
  } else if (scored && part_ != Part::kCalls) {
    if (deltas.size() == known) deltas.push_back({Delta::Kind::kText});
    deltas.back().scores.push_back(std::move(*scored));
  }
  return !filter_.stopped();
}

void ReplyReader::finish(bool out_of_tokens, std::vector<Delta>& deltas) {
  pending_ += decoder_.finish();
  read(/*end=*/true, deltas);
  add_text(filter_.finish(), deltas);
  const char* reason = filter_.stopped()       ? "stop"
                       : out_of_tokens         ? "length"
                       : part_ == Part::kCalls ? "tool_calls"
                                               : "stop";
  deltas.push_back({Delta::Kind::kFinish, reason});
}

void ReplyReader::start_part(Part part) {
  part_ = part;
  part_is_empty_ = true;
}

void ReplyReader::read(bool end, std::vector<Delta>& deltas) {
  if (part_ == Part::kOpening) read_opening(end);
  if (part_ == Part::kReasoning) read_reasoning(end, deltas);
  if (part_ == Part::kText) read_text(end, deltas);
  if (part_ == Part::kCalls) parser_.push(std::exchange(pending_, {}), deltas);
}

void ReplyReader::read_opening(bool end) {
  const std::string& marker = rules_->dialect.think_open;
  const std::string_view text = without_leading_spaces(pending_);
  if (!bound_ && text.starts_with(marker)) {
    pending_ = std::string(text.substr(marker.size()));
    start_part(Part::kReasoning);
  } else if (bound_ || end || !marker.starts_with(text)) {
    start_part(Part::kText);
  }
}

bool ReplyReader::take_until(std::span<const std::string> markers, bool end, std::string& taken) {
  size_t at = 0;
  bool found = false;
  for (; at < pending_.size(); ++at) {
    const std::string_view rest = std::string_view(pending_).substr(at);
    found = std::ranges::any_of(markers, [&](const std::string& marker) { return rest.starts_with(marker); });
    if (found ||
        (!end && std::ranges::any_of(markers, [&](const std::string& marker) { return marker.starts_with(rest); })))
      break;
  }
  const size_t solid = std::string_view(pending_).substr(0, at).find_last_not_of(kSpaces) + 1;
  taken = pending_.substr(0, end && !found ? at : solid);
  pending_.erase(0, found ? at : taken.size());
  return found;
}

void ReplyReader::read_reasoning(bool end, std::vector<Delta>& deltas) {
  const Dialect& dialect = rules_->dialect;
  std::string held;  // The label and spaces, while nothing has followed them.
  if (part_is_empty_) {
    if (!end && dialect.think_label.starts_with(pending_)) return;
    const size_t label = pending_.starts_with(dialect.think_label) ? dialect.think_label.size() : 0;
    held = pending_.substr(0, pending_.find_first_not_of(kSpaces, label));
    pending_.erase(0, held.size());
  }
  std::string thought;
  const bool closed = take_until({&dialect.think_close, 1}, end, thought);
  if (!thought.empty()) {
    part_is_empty_ = false;
    deltas.push_back({Delta::Kind::kReasoning, std::move(thought)});
  }
  if (!closed) {
    if (part_is_empty_) pending_.insert(0, held);
    return;
  }
  pending_.erase(0, bound_ ? pending_.size() : dialect.think_close.size());
  start_part(Part::kText);
  if (bound_) passing_token_ = single_token(rules_->tokenizer, "\n\n");  // Models leave a blank line here.
}

void ReplyReader::read_text(bool end, std::vector<Delta>& deltas) {
  if (part_is_empty_ && (reasoning_tokens_ > 0 || rules_->drops_space) && !bound_)
    pending_ = std::string(without_leading_spaces(pending_));
  // Under a grammar, and in Llama's syntax, what looks like a call further on is text.
  const bool only_first = bound_ || rules_->dialect.calls == CallSyntax::kLlama;
  std::string text;
  if (openers_.empty() || (only_first && !part_is_empty_)) {
    text = std::exchange(pending_, {});
  } else if (take_until(openers_, end, text)) {
    text::Matcher calls = *rules_->calls;
    if ((!only_first || text.empty()) && calls.take(pending_)) {
      matchers_.clear();
      matchers_.push_back(std::move(calls));
      add_text(filter_.push(text), deltas);
      add_text(filter_.finish(), deltas);
      if (!filter_.stopped()) start_part(Part::kCalls);
      return;
    }
    text += std::exchange(pending_, {});
  }
  part_is_empty_ &= text.empty();
  if (!rules_->must_call) add_text(filter_.push(text), deltas);
}

}  // namespace weft::server
