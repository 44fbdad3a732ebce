#include "text/translation/reassembly.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <set>

#include "text/translation/unicode.h"

namespace weft::text {
namespace {

constexpr size_t kNone = std::string::npos;
constexpr std::string_view kHardSpace = "\u00a0", kSpaces = " \r\n";

size_t distance(size_t a, size_t b) { return std::max(a, b) - std::min(a, b); }
Range overlap(Range a, Range b) { return {std::clamp(a.begin, b.begin, b.end), std::clamp(a.end, b.begin, b.end)}; }

void visit(const std::vector<Span>& spans, const std::function<void(const Span&)>& action) {
  for (const Span& span : spans) {
    action(span);
    visit(span.children, action);
  }
}

/// The first sentence that ends after this place.
auto sentence_after(std::span<const Translated> sentences, size_t place) {
  return std::ranges::partition_point(sentences, [&](const Translated& other) { return other.source.end <= place; });
}

/// Where a placeholder is in the text, not counting a longer one that starts with it.
size_t find_placeholder(std::string_view text, std::string_view placeholder, size_t at = 0) {
  for (; (at = text.find(placeholder, at)) != kNone; ++at) {
    const size_t after = at + placeholder.size();
    if (after == text.size() || text[after] < '0' || text[after] > '9') break;
  }
  return at;
}

/// The space that is nearest to a place, from `first` on.
size_t nearest_space(std::string_view text, size_t place, size_t first = 0) {
  const size_t before = text.rfind(' ', place), after = text.find(' ', std::max(place, first));
  return before == kNone || before < first || (after != kNone && after - place < place - before) ? after : before;
}

/// Tokenizers turn a space that does not break into a plain one. It goes back beside a word that the model copied.
void restore_hard_spaces(std::string_view source, std::string& text) {
  for (size_t at = 0; (at = source.find(kHardSpace, at)) != kNone; at += kHardSpace.size()) {
    const std::string_view head = source.substr(0, at), tail = source.substr(at + kHardSpace.size());
    const std::string left(head.substr(head.find_last_of(kSpaces) + 1)),
        right(tail.substr(0, tail.find_first_of(" .,")));
    size_t space = (' ' + text).find(' ' + left + ' ');
    space = space != kNone ? space + left.size() : right.empty() ? kNone : text.find(' ' + right);
    if (space != kNone) text.replace(space, 1, kHardSpace);
  }
}

/// Breaks the text into lines as the source is, with the same indentation.
void restore_line_ends(std::string_view source, std::string& text) {
  const size_t length = text.size();
  size_t done = 0;
  for (size_t at = 0; (at = source.find_first_of("\r\n", at)) != kNone;) {
    const Range gap{source.find_last_not_of(kSpaces, at) + 1, source.find_first_not_of(" \t\r\n", at)};
    const size_t space = nearest_space(text, gap.begin * length / source.size() + text.size() - length, done);
    if (space == kNone) return;
    text.replace(space, 1, gap.of(source));
    done = space + gap.size();
    at = gap.end;
  }
}

/// The runs of three characters, in lower case and in order of their values.
std::vector<uint64_t> trigrams(std::string_view text) {
  const std::string folded = unicode::fold_case(text) + ' ';
  std::vector<uint64_t> runs;
  uint64_t run = ' ';
  for (size_t at = 0; at < folded.size();) runs.push_back(run = (run << 21 | next_character(folded, at)) & INT64_MAX);
  std::ranges::sort(runs);
  return runs;
}

/// From 0 to 1.
double similarity(const std::vector<uint64_t>& a, const std::vector<uint64_t>& b) {
  std::vector<uint64_t> common;
  std::ranges::set_intersection(a, b, std::back_inserter(common));
  return 2.0 * std::ssize(common) / (std::ssize(a) + std::ssize(b));
}

class Assembly {
 public:
  Assembly(const Passage& passage, std::span<const Translated> sentences, std::span<const Translated> phrases)
      : passage_(passage), sentences_(sentences) {
    for (const Translated& phrase : phrases) phrases_[phrase.source] = phrase.text;
    visit(passage.spans, [&](const Span& span) {
      if (span.stands_in) placeholders_.push_back(span.range);
    });
    size_t done = 0;
    for (const Translated& sentence : sentences) {
      text_ += Range{done, sentence.source.begin}.of(passage.text);
      if (done == sentence.source.begin && done > 0 && !ends_unspaced(text_) &&
          ends_unspaced(Range{0, done}.of(passage.text)))
        text_ += ' ';
      const size_t begin = text_.size();
      text_ += restored(sentence);
      targets_.push_back({begin, text_.size()});
      done = sentence.source.end;
    }
    text_ += std::string_view(passage.text).substr(done);
  }

  std::string write() && {
    if (passage_.spans.empty() && !passage_.html) return std::move(text_);
    hidden_.resize(text_.size());
    for (const Range placeholder : placeholders_) {
      const Range around = target_around(placeholder);
      const size_t found = find_placeholder(around.of(text_), placeholder.of(passage_.text));
      placed_[placeholder] = found == kNone ? Range{around.begin, around.begin}
                                            : Range{around.begin + found, around.begin + found + placeholder.size()};
      std::fill_n(hidden_.begin() + static_cast<ptrdiff_t>(placed_[placeholder].begin), placed_[placeholder].size(),
                  true);
    }
    write(passage_.spans, {0, text_.size()});
    return std::move(output_);
  }

 private:
  /// The translation, with its source's white space, and with any placeholder that the model dropped.
  std::string restored(const Translated& sentence) const {
    const std::string_view source = sentence.source.of(passage_.text);
    std::string text = sentence.text;
    std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\r'; }, ' ');
    for (const Range range : placeholders_) {
      if (overlap(range, sentence.source) != range) continue;
      const std::string placeholder(range.of(passage_.text));
      if (find_placeholder(text, placeholder) != kNone) continue;
      const size_t space = nearest_space(text, (range.begin - sentence.source.begin) * text.size() / source.size());
      text.insert(std::min(space, text.size()), ' ' + placeholder);
    }
    restore_hard_spaces(source, text);
    restore_line_ends(source, text);
    return text;
  }

  /// The translation of the sentence that holds a range, or else the range's own place.
  Range target_around(Range range) const {
    const auto sentence = sentence_after(sentences_, range.begin);
    if (sentence != sentences_.end() && sentence->source.begin <= range.begin)
      return targets_[sentence - sentences_.begin()];
    return {place_of(range.begin), place_of(range.begin) + range.size()};
  }

  /// Exact between sentences. Within one, the edge of a word that is as far along.
  size_t place_of(size_t place) const {
    const auto sentence = sentence_after(sentences_, place);
    const size_t index = sentence - sentences_.begin();
    if (sentence == sentences_.end() || place < sentence->source.begin)
      return index == 0 ? place : targets_[index - 1].end + place - sentences_[index - 1].source.end;
    const Range target = targets_[index];
    const size_t guess = (place - sentence->source.begin) * target.size() / sentence->source.size();
    const bool ends_word = trimmed(passage_.text, {place, sentence->source.end}).begin > place;
    size_t best = 0;
    for (const Range word : split_words(target.of(text_))) {
      const size_t edge = ends_word ? word.end : word.begin;
      if (distance(edge, guess) < distance(best, guess)) best = edge;
    }
    return target.begin + best;
  }

  /// The free words within `room` that are most like the phrase or its translation, and then nearest to its place.
  Range match(Range phrase, const std::string& translation, Range room, const std::vector<Range>& taken) const {
    const Range sentence = target_around(phrase), within = overlap(sentence, room);
    const std::string_view source = phrase.of(passage_.text);
    // Alone, a phrase tends to gain a full stop.
    const size_t length = translation.size() - (translation.ends_with('.') && !source.ends_with('.') ? 1 : 0);
    const std::array models{trigrams(source), trigrams(std::string_view(translation).substr(0, length))};
    const Range guess{place_of(phrase.begin), place_of(phrase.end)};
    const std::vector<Range> words = split_words(within.of(text_));
    Range best{overlap(guess, room).begin, overlap(guess, room).begin};
    double best_score = -1;
    for (size_t first = 0; first < words.size(); ++first) {
      for (size_t last = first; last < words.size(); ++last) {
        const Range run{within.begin + words[first].begin, within.begin + words[last].end};
        if (std::ranges::any_of(taken, [&](Range other) { return overlap(other, run).size() > 0; })) break;
        if (last > first && run.size() > 2 * std::max(source.size(), length) + 16) break;
        const std::vector<uint64_t> own = trigrams(run.of(text_));
        const auto drift = static_cast<double>(distance(run.begin, guess.begin) + distance(run.end, guess.end));
        const double score = std::max(similarity(own, models[0]), similarity(own, models[1])) -
                             0.15 * drift / static_cast<double>(sentence.size());
        if (score > best_score) std::tie(best, best_score) = std::pair(run, score);
      }
    }
    return best;
  }

  Range locate(const Span& span, Range room, const std::vector<Range>& taken) const {
    if (span.stands_in) return placed_.at(span.range);
    const Range words = trimmed(passage_.text, span.range);
    if (words.size() == 0) return {place_of(span.range.begin), place_of(span.range.end)};
    const auto part_at = [&](size_t place) {
      const auto sentence = sentence_after(sentences_, place);
      const auto phrase = sentence == sentences_.end() || place < sentence->source.begin
                              ? phrases_.end()
                              : phrases_.find(overlap(words, sentence->source));
      return phrase == phrases_.end() ? std::nullopt : std::optional(match(phrase->first, phrase->second, room, taken));
    };
    // White space at the span's ends is inside it still, if it lies between sentences.
    const auto edge = [&](size_t own, size_t of_words) {
      const auto sentence = sentence_after(sentences_, own);
      return place_of(sentence != sentences_.end() && sentence->source.begin < own ? of_words : own);
    };
    const std::optional<Range> head = part_at(words.begin);
    const bool one_sentence = sentence_after(sentences_, words.begin) == sentence_after(sentences_, words.end - 1);
    const std::optional<Range> tail = one_sentence && head ? head : part_at(words.end - 1);
    return {head ? head->begin : edge(span.range.begin, words.begin),
            tail ? tail->end : edge(span.range.end, words.end)};
  }

  void write(const std::vector<Span>& spans, Range room) {
    std::vector<Range> taken;
    for (const Span& span : spans) {
      if (span.stands_in) taken.push_back(locate(span, room, {}));
    }
    std::vector<std::pair<Range, const Span*>> located;
    located.reserve(spans.size());
    for (const Span& span : spans) located.emplace_back(taken.emplace_back(locate(span, room, taken)), &span);
    std::ranges::stable_sort(located, {}, [](const auto& entry) { return entry.first.begin; });
    for (const auto& [wanted, span] : located) {
      const Range range = overlap({wanted.begin, std::max(wanted.begin, wanted.end)}, room);
      write_text({room.begin, range.begin});
      output_ += span->open;
      write(span->children, range);
      output_ += span->close;
      room.begin = range.end;
    }
    write_text(room);
  }

  void write_text(Range range) {
    for (size_t at = range.begin; at < range.end;) {
      const size_t start = at;
      const int32_t character = next_character(text_, at);
      if (hidden_[start]) continue;
      if (const auto entity = passage_.entities.find(character); entity != passage_.entities.end()) {
        output_ += entity->second;
      } else if (passage_.html && (character == '&' || character == '<' || character == '>')) {
        output_ += character == '&' ? "&amp;" : character == '<' ? "&lt;" : "&gt;";
      } else if (passage_.ascii && character > 0x7f) {
        output_ += fmt::format("&#{};", character);
      } else {
        output_ += Range{start, at}.of(text_);
      }
    }
  }

  const Passage& passage_;
  std::span<const Translated> sentences_;
  std::map<Range, std::string> phrases_;
  std::vector<Range> placeholders_;
  std::string text_;               // The translation, with no markup.
  std::vector<Range> targets_;     // Each sentence's part of it.
  std::map<Range, Range> placed_;  // Where each placeholder is in it.
  std::vector<bool> hidden_;       // For each of its bytes, whether it is a placeholder's.
  std::string output_;
};

}  // namespace

std::vector<Range> marked_phrases(const Passage& passage, std::span<const Translated> sentences) {
  std::set<Range> phrases;
  visit(passage.spans, [&](const Span& span) {
    const Range words = trimmed(passage.text, span.range);
    if (span.stands_in || words.size() == 0) return;
    for (const size_t place : {words.begin, words.end - 1}) {
      const auto sentence = sentence_after(sentences, place);
      if (sentence == sentences.end() || place < sentence->source.begin) continue;
      if (const Range part = overlap(words, sentence->source); part != sentence->source) phrases.insert(part);
    }
  });
  return {phrases.begin(), phrases.end()};
}

std::string reassemble(const Passage& passage, std::span<const Translated> sentences,
                       std::span<const Translated> phrases) {
  return Assembly(passage, sentences, phrases).write();
}

}  // namespace weft::text
