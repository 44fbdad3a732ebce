#include "api/translation.h"

#include <algorithm>
#include <utility>

#include "base/background.h"
#include "base/fail.h"
#include "base/numbers.h"
#include "base/parallel.h"

namespace weft::api {
namespace {

using text::Range;

/// A window has a few sentences for each row of a step.
constexpr size_t kWindowBytesForEachRow = 512;
constexpr size_t kMostWindows = 4;
/// Less text than this is not worth a thread.
constexpr int64_t kBytesForEachThread = 2048;

/// The sentence on one line.
std::string unwrapped(std::string_view sentence) {
  std::string line;
  for (size_t at = 0; at < sentence.size();) {
    const size_t end = std::min(sentence.find_first_of("\r\n", at), sentence.size());
    if (at > 0 && !text::ends_unspaced(line)) line += ' ';
    line += text::trimmed(sentence, {at, end}).of(sentence);
    at = sentence.find_first_not_of(" \t\r\n", end);
  }
  return line;
}

/// A line may start with its own target, such as ">>fra<<", as Marian's own tools have it.
std::optional<int32_t> take_target_tag(text::Passage& passage, const text::Vocabulary& vocabulary) {
  const Range words = text::trimmed(passage.text, {0, passage.text.size()});
  const std::string_view line = words.of(passage.text);
  if (!line.starts_with(">>") || !passage.spans.empty()) return std::nullopt;
  const auto tag = vocabulary.specials().find(line.substr(0, line.find("<<") + 2));
  if (tag == vocabulary.specials().end()) return std::nullopt;
  const size_t end = text::trimmed(passage.text, {words.begin + tag->first.size(), words.end}).begin;
  passage.text.erase(words.begin, end - words.begin);
  return tag->second;
}

}  // namespace

Translation::Translation(Translator& translator, TranslateOptions options,
                         std::function<void(size_t, std::string_view)> write)
    : translator_(translator),
      options_(std::move(options)),
      framing_(translator.framing(options_.source, options_.target)),
      write_(std::move(write)),
      window_bytes_(kWindowBytesForEachRow * translator.scheduler().max_rows()) {
  if (options_.beam < 0 || options_.beam > array::BeamSearch::kMostBeams)
    fail("a search has from 1 to {} beams, not {}", array::BeamSearch::kMostBeams, options_.beam);
  if (options_.max_tokens < 0) fail("max_tokens is negative: {}", options_.max_tokens);
}

bool Translation::wants_input() const {
  if (!windows_.empty() && windows_.back().open()) return true;
  return windows_.size() < kMostWindows && (windows_.empty() || windows_.back().submitted);
}

void Translation::add(std::string_view bytes, bool ends_document) {
  if (!reader_) reader_ = text::DocumentReader::of(options_.format);
  unread_bytes_ += bytes.size();
  for (text::Part& part : reader_->push(bytes, ends_document)) {
    if (windows_.empty() || !windows_.back().open()) windows_.emplace_back();
    windows_.back().bytes += std::exchange(unread_bytes_, 0);
    windows_.back().items.push_back({document_, std::move(part)});
  }
  if (!windows_.empty() && windows_.back().open() && windows_.back().bytes >= window_bytes_) seal(windows_.back());
  if (!ends_document) return;
  reader_.reset();
  ++document_;
}

void Translation::seal(Window& window) {
  const int64_t shares = std::min<int64_t>(ceil_div(static_cast<int64_t>(window.bytes) + 1, kBytesForEachThread),
                                           std::ssize(window.items));
  window.prepared = std::async(shares > 1 ? in_background() : std::launch::deferred, [this, &window, shares] {
    parallel_for(shares, [&](int64_t share) {
      for (int64_t i = share; i < std::ssize(window.items); i += shares) prepare(window.items[i]);
    });
  });
}

void Translation::prepare(Item& item) const {
  const text::Vocabulary& vocabulary = translator_.vocabulary();
  const std::string& passage = item.part.passage.text;
  if (passage.empty()) return;
  text::Framing framing = framing_;
  if (const std::optional<int32_t> tag = take_target_tag(item.part.passage, vocabulary)) {
    framing.before = {*tag};
  } else if (!framing.untagged_error.empty()) {
    throw Error(framing.untagged_error);
  }

  const int64_t room = translator_.max_source() - std::ssize(framing.before) - std::ssize(framing.after);
  if (room < 8) fail("a context of {} tokens leaves too little room for a sentence", translator_.max_source());
  const auto encode = [&](std::string_view sentence) { return vocabulary.encode(unwrapped(sentence)); };
  const auto add = [&](Range range, text::Encoded encoded) {
    if (encoded.ids.empty() || std::ssize(encoded.ids) > room || !text::has_words(range.of(passage))) return;
    item.texts.push_back({range});
    item.tokens.push_back({.source_ids = framing.around(encoded.ids), .unknown = std::move(encoded.unknown)});
  };
  for (const Range sentence : text::split_sentences(passage, framing.source_language)) {
    if (text::Encoded encoded = encode(sentence.of(passage)); std::ssize(encoded.ids) <= room) {
      add(sentence, std::move(encoded));
      continue;
    }
    // Pieces are well under the limit, since their translations may be longer.
    const auto fits = [&](std::string_view piece) { return 2 * std::ssize(encode(piece).ids) <= room; };
    for (const Range piece : text::split_to_fit(passage, sentence, fits)) add(piece, encode(piece.of(passage)));
  }
  item.sentences = item.texts.size();
  for (const Range phrase : text::marked_phrases(item.part.passage, item.texts)) {
    const size_t before = item.texts.size();
    add(phrase, encode(phrase.of(passage)));
    if (item.texts.size() > before) continue;
    item.texts.push_back({phrase, std::string(phrase.of(passage))});
    item.tokens.emplace_back();
  }
}

void Translation::submit(Window& window) {
  window.submitted = true;
  window.prepared.get();
  std::vector<std::pair<Item*, size_t>> order;
  size_t tokens = 0;
  for (Item& item : window.items) {
    for (size_t i = 0; i < item.tokens.size(); ++i) {
      tokens += item.tokens[i].source_ids.size();
      if (!item.tokens[i].source_ids.empty()) order.emplace_back(&item, i);
    }
  }
  if (tokens == 0) bytes_done_ += static_cast<double>(window.bytes);
  const auto length = [](const std::pair<Item*, size_t>& entry) -> int64_t {
    return std::ssize(entry.first->tokens[entry.second].source_ids);
  };
  std::ranges::stable_sort(order, std::ranges::greater(), length);

  for (const auto& entry : order) {
    Item* item = entry.first;
    const size_t index = entry.second;
    // A model's own limit may suit shorter sentences than this. With none, a sentence that repeats itself must end.
    const int64_t ample = (index < item->sentences ? 64 : 8) + 2 * length(entry);
    const int64_t own = index < item->sentences ? translator_.settings().max_tokens : 0;
    generate::BeamRequest request = translator_.request_for(
        item->tokens[index].source_ids, options_.max_tokens > 0 ? options_.max_tokens : std::max(own, ample));
    if (options_.beam > 0) request.beams = options_.beam;
    request.start_token = framing_.start_token.value_or(request.start_token);
    if (framing_.first_token) request.first_token = framing_.first_token;
    const double bytes = static_cast<double>(window.bytes * length(entry)) / static_cast<double>(tokens);
    request.on_finish = [this, item, index, bytes](std::vector<int32_t> ids, FinishReason reason) {
      Sentence& sentence = item->tokens[index];
      text::Translated& translated = item->texts[index];
      translated.text = translator_.vocabulary().decode(ids, sentence.unknown);
      if (translated.text.empty()) translated.text = unwrapped(translated.source.of(item->part.passage.text));
      sentence.token_ids = std::move(ids);
      sentence.finish_reason = reason;
      --item->unfinished;
      bytes_done_ += bytes;
    };
    translator_.scheduler().submit(std::move(request));
    ++item->unfinished;
  }
}

void Translation::step() {
  generate::BeamScheduler& scheduler = translator_.scheduler();
  for (Window& window : windows_) {
    if (window.submitted || scheduler.waiting() >= scheduler.max_rows()) continue;
    if (window.open()) seal(window);
    submit(window);
  }
  scheduler.step();
  write_finished();
}

void Translation::write_finished() {
  std::string output;
  size_t document = 0;
  const auto flush = [&] {
    if (!output.empty()) write_(document, std::exchange(output, {}));
  };
  for (; !windows_.empty() && windows_.front().submitted; windows_.pop_front()) {
    std::deque<Item>& items = windows_.front().items;
    for (; !items.empty() && items.front().unfinished == 0; items.pop_front()) {
      const Item& item = items.front();
      if (item.document != document) flush();
      document = item.document;
      for (size_t i = 0; options_.on_sentence && i < item.sentences; ++i) {
        options_.on_sentence({item.texts[i].source.of(item.part.passage.text), item.texts[i].text,
                              item.tokens[i].source_ids, item.tokens[i].token_ids, item.tokens[i].finish_reason});
      }
      const std::span texts(item.texts);
      output += item.part.verbatim;
      output += text::reassemble(item.part.passage, texts.first(item.sentences), texts.subspan(item.sentences));
    }
    if (!items.empty()) break;
  }
  flush();
}

}  // namespace weft::api
