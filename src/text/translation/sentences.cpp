#include "text/translation/sentences.h"

#include <unicode/brkiter.h>
#include <unicode/uchar.h>
#include <unicode/utext.h>

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "base/fail.h"

namespace weft::text {
namespace {

using Breaker = std::unique_ptr<icu::BreakIterator>;
using BreakerFactory = icu::BreakIterator* (*)(const icu::Locale&, UErrorCode&);

/// Abbreviations that lead into a name, and that ICU's lists lack in some language.
constexpr std::string_view kTitles[] = {"Capt.", "Col.", "Dr.",  "Dra.", "Fig.", "Fr.", "Gen.",  "Gov.", "Hr.",
                                        "Lt.",   "Mme.", "Mr.",  "Mrs.", "Ms.",  "Mt.", "Prof.", "Rev.", "Sen.",
                                        "Sgt.",  "Sr.",  "Sra.", "St.",  "bzw.", "ca.", "cf.",   "vgl.", "vs."};

/// Languages that write an ordinal as a number and a full stop.
constexpr std::string_view kDottedOrdinals[] = {"cs", "da", "de", "et", "fi", "hr", "hu", "no", "sk", "sl", "tr"};

/// The character before `at`, which moves to its start.
UChar32 previous_character(std::string_view text, size_t& at) {
  do --at;
  while (at > 0 && U8_IS_TRAIL(text[at]));
  size_t start = at;
  return next_character(text, start);
}

/// Building a breaker takes milliseconds, so each thread clones a shared one.
icu::BreakIterator& breaker_for(BreakerFactory make, const std::string& locale) {
  using Breakers = std::map<std::pair<BreakerFactory, std::string>, Breaker>;
  thread_local Breakers own;
  Breaker& breaker = own[{make, locale}];
  if (breaker) return *breaker;
  static std::mutex mutex;
  static Breakers originals;
  const std::scoped_lock lock(mutex);
  Breaker& original = originals[{make, locale}];
  UErrorCode status = U_ZERO_ERROR;
  if (!original) original.reset(make(icu::Locale(locale.c_str()), status));
  if (!original) fail("cannot load ICU's rules for splitting text: {}", u_errorName(status));
  breaker.reset(original->clone());
  return *breaker;
}

/// Where each segment ends.
std::vector<size_t> segment_ends(std::string_view text, BreakerFactory make, const std::string& locale = "") {
  icu::BreakIterator& breaker = breaker_for(make, locale);
  UErrorCode status = U_ZERO_ERROR;
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is given the size.
  const icu::LocalUTextPointer view(utext_openUTF8(nullptr, text.data(), std::ssize(text), &status));
  breaker.setText(view.getAlias(), status);
  std::vector<size_t> ends;
  for (int32_t end = breaker.next(); end != icu::BreakIterator::DONE; end = breaker.next()) ends.push_back(end);
  return ends;
}

/// Whether the text ends in a title, an initial or an ordinal, after which a sentence goes on.
bool ends_in_abbreviation(std::string_view text, std::string_view language) {
  if (!text.ends_with('.') || !has_words(text)) return false;
  const std::string_view word = text.substr(text.find_last_of(" (\"") + 1);
  if (std::ranges::count(kTitles, word) > 0) return true;
  if (word.size() > 1 && word.size() <= 3 && word.find_first_not_of("0123456789") == word.size() - 1)
    return std::ranges::count(kDottedOrdinals, language) > 0;
  for (size_t at = 0; at < word.size(); ++at) {  // Single letters, each with its stop.
    const UChar32 letter = next_character(word, at);
    if ((!u_isUUppercase(letter) && !u_isULowercase(letter)) || word[at] != '.') return false;
  }
  const bool english = language.empty() || language == "en";
  size_t after = 0;
  return !english || (word != "I." && (u_isUUppercase(next_character(word, after)) || after + 1 < word.size()));
}

void append_trimmed(std::string_view text, Range range, std::vector<Range>& ranges) {
  if (range = trimmed(text, range); range.size() > 0) ranges.push_back(range);
}

/// The best place to cut in the middle half of the text, or 0 if it is one character.
size_t middle_cut(std::string_view text) {
  const auto badness = [&](size_t cut) {
    size_t at = trimmed(text, {0, cut}).end;
    const bool clause = at > 0 && u_hasBinaryProperty(previous_character(text, at), UCHAR_TERMINAL_PUNCTUATION);
    return std::pair(!clause, std::max(cut, text.size() - cut));
  };
  for (const BreakerFactory make : {icu::BreakIterator::createLineInstance, icu::BreakIterator::createWordInstance}) {
    std::vector<size_t> cuts = segment_ends(text, make);
    std::erase_if(cuts, [&](size_t cut) { return 4 * std::min(cut, text.size() - cut) < text.size(); });
    if (!cuts.empty()) return std::ranges::min(cuts, {}, badness);
  }
  size_t cut = text.size() / 2 + 1;
  previous_character(text, cut);
  return cut;
}

}  // namespace

int32_t next_character(std::string_view text, size_t& at) {
  UChar32 character = 0;
  U8_NEXT_OR_FFFD(text, at, text.size(), character);  // NOLINT(bugprone-inc-dec-in-conditions): ICU's macro.
  return character;
}

Range trimmed(std::string_view text, Range range) {
  for (size_t at = range.begin; at < range.end && u_isUWhiteSpace(next_character(text, at));) range.begin = at;
  for (size_t at = range.end; at > range.begin && u_isUWhiteSpace(previous_character(text, at));) range.end = at;
  return range;
}

bool has_words(std::string_view text) {
  for (size_t at = 0; at < text.size();) {
    if (u_isalpha(next_character(text, at)) && (at == text.size() || text[at] < '0' || text[at] > '9')) return true;
  }
  return false;
}

bool ends_unspaced(std::string_view text) {
  size_t at = text.size();
  if (at == 0) return false;
  const UChar32 last = previous_character(text, at);
  const int32_t width = u_getIntPropertyValue(last, UCHAR_EAST_ASIAN_WIDTH);
  return (width == U_EA_WIDE || width == U_EA_FULLWIDTH) && ublock_getCode(last) != UBLOCK_HANGUL_SYLLABLES;
}

std::vector<Range> split_sentences(std::string_view text, const std::string& language) {
  std::string flat(text);
  for (char& c : flat) c = c == '\t' ? '\n' : c == '\n' || c == '\r' ? ' ' : c;
  const std::string locale = (language.empty() ? "en" : language) + "@ss=standard";  // With its abbreviations.
  std::vector<Range> sentences;
  for (size_t start = 0, stop = 0; start < flat.size(); start = stop + 1) {
    stop = std::min(flat.find('\n', start), flat.size());
    const std::string_view cell = Range{start, stop}.of(flat);
    size_t begin = 0;
    for (const size_t end : segment_ends(cell, icu::BreakIterator::createSentenceInstance, locale)) {
      if (end < cell.size() && ends_in_abbreviation(trimmed(cell, {begin, end}).of(cell), language)) continue;
      append_trimmed(text, {start + begin, start + end}, sentences);
      begin = end;
    }
  }
  return sentences;
}

std::vector<Range> split_words(std::string_view text) {
  std::vector<Range> words;
  size_t begin = 0;
  for (const size_t end : segment_ends(text, icu::BreakIterator::createWordInstance))
    append_trimmed(text, {std::exchange(begin, end), end}, words);
  return words;
}

std::vector<Range> split_to_fit(std::string_view text, Range range, const std::function<bool(std::string_view)>& fits) {
  std::vector<Range> pieces, pending{range};
  while (!pending.empty()) {
    const Range piece = pending.back();
    pending.pop_back();
    const size_t cut = fits(piece.of(text)) ? 0 : middle_cut(piece.of(text));
    if (cut == 0) {
      pieces.push_back(piece);
    } else {
      append_trimmed(text, {piece.begin + cut, piece.end}, pending);
      append_trimmed(text, {piece.begin, piece.begin + cut}, pending);
    }
  }
  return pieces;
}

}  // namespace weft::text
