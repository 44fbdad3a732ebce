#include "text/translation/sentences.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "text/translation/unicode.h"

namespace weft::text {
namespace {

using unicode::has;
using unicode::Property;
using unicode::Segment;
using unicode::segment_ends;

/// Abbreviations that lead into a name, and that ICU's lists lack in some language.
constexpr std::string_view kTitles[] = {"Capt.", "Col.", "Dr.",  "Dra.", "Fig.", "Fr.", "Gen.",  "Gov.", "Hr.",
                                        "Lt.",   "Mme.", "Mr.",  "Mrs.", "Ms.",  "Mt.", "Prof.", "Rev.", "Sen.",
                                        "Sgt.",  "Sr.",  "Sra.", "St.",  "bzw.", "ca.", "cf.",   "vgl.", "vs."};

/// Languages that write an ordinal as a number and a full stop.
constexpr std::string_view kDottedOrdinals[] = {"cs", "da", "de", "et", "fi", "hr", "hu", "no", "sk", "sl", "tr"};

bool is_trail(char byte) { return (byte & 0xc0) == 0x80; }

/// The character before `at`, which moves to its start.
int32_t previous_character(std::string_view text, size_t& at) {
  do --at;
  while (at > 0 && is_trail(text[at]));
  size_t start = at;
  return next_character(text, start);
}

/// Whether the text ends in a title, an initial or an ordinal, after which a sentence goes on.
bool ends_in_abbreviation(std::string_view text, std::string_view language) {
  if (!text.ends_with('.') || !has_words(text)) return false;
  const std::string_view word = text.substr(text.find_last_of(" (\"") + 1);
  if (std::ranges::count(kTitles, word) > 0) return true;
  if (word.size() > 1 && word.size() <= 3 && word.find_first_not_of("0123456789") == word.size() - 1)
    return std::ranges::count(kDottedOrdinals, language) > 0;
  for (size_t at = 0; at < word.size(); ++at) {  // Single letters, each with its stop.
    const int32_t letter = next_character(word, at);
    if ((!has(letter, Property::kUppercase) && !has(letter, Property::kLowercase)) || word[at] != '.') return false;
  }
  const bool english = language.empty() || language == "en";
  size_t after = 0;
  return !english ||
         (word != "I." && (has(next_character(word, after), Property::kUppercase) || after + 1 < word.size()));
}

void append_trimmed(std::string_view text, Range range, std::vector<Range>& ranges) {
  if (range = trimmed(text, range); range.size() > 0) ranges.push_back(range);
}

/// The best place to cut in the middle half of the text, or 0 if it is one character.
size_t middle_cut(std::string_view text) {
  const auto badness = [&](size_t cut) {
    size_t at = trimmed(text, {0, cut}).end;
    const bool clause = at > 0 && has(previous_character(text, at), Property::kTerminalPunctuation);
    return std::pair(!clause, std::max(cut, text.size() - cut));
  };
  for (const Segment kind : {Segment::kLine, Segment::kWord}) {
    std::vector<size_t> cuts = segment_ends(text, kind);
    std::erase_if(cuts, [&](size_t cut) { return 4 * std::min(cut, text.size() - cut) < text.size(); });
    if (!cuts.empty()) return std::ranges::min(cuts, {}, badness);
  }
  size_t cut = text.size() / 2 + 1;
  previous_character(text, cut);
  return cut;
}

}  // namespace

int32_t next_character(std::string_view text, size_t& at) {
  constexpr int32_t kReplacement = 0xfffd;
  const auto first = static_cast<uint8_t>(text[at++]);
  const int length = std::countl_one(first);
  if (length == 0) return first;
  if (length == 1 || length > 4) return kReplacement;
  int32_t character = first & 0x7f >> length;
  for (int i = 1; i < length; ++i) {
    if (at == text.size() || !is_trail(text[at])) return kReplacement;
    character = character << 6 | (text[at++] & 0x3f);
  }
  return character;
}

Range trimmed(std::string_view text, Range range) {
  for (size_t at = range.begin; at < range.end && has(next_character(text, at), Property::kSpace);) range.begin = at;
  for (size_t at = range.end; at > range.begin && has(previous_character(text, at), Property::kSpace);) range.end = at;
  return range;
}

bool has_words(std::string_view text) {
  for (size_t at = 0; at < text.size();) {
    if (has(next_character(text, at), Property::kLetter) && (at == text.size() || text[at] < '0' || text[at] > '9'))
      return true;
  }
  return false;
}

bool ends_unspaced(std::string_view text) {
  size_t at = text.size();
  return at > 0 && has(previous_character(text, at), Property::kUnspaced);
}

std::vector<Range> split_sentences(std::string_view text, const std::string& language) {
  std::string flat(text);
  for (char& c : flat) c = c == '\t' ? '\n' : c == '\n' || c == '\r' ? ' ' : c;
  std::vector<Range> sentences;
  for (size_t start = 0, stop = 0; start < flat.size(); start = stop + 1) {
    stop = std::min(flat.find('\n', start), flat.size());
    const std::string_view cell = Range{start, stop}.of(flat);
    size_t begin = 0;
    for (const size_t end : segment_ends(cell, Segment::kSentence, language.empty() ? "en" : language)) {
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
  for (const size_t end : segment_ends(text, Segment::kWord))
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
