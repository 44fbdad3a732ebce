// Documents on their way through a Translator: bytes go in, and step() brings their translations out in order.
//
// Input is taken in windows. One is split and tokenised on other threads while the GPU works on those before it, and
// its sentences start longest first, so that no long one is left to finish alone.
#pragma once

#include <deque>

#include "api/translator.h"
#include "text/translation/document_reader.h"
#include "text/translation/reassembly.h"

namespace weft::api {

class Translation {
 public:
  /// `write` is given a document's number and more of its text. Throws Error for options that the model cannot follow.
  Translation(Translator& translator, TranslateOptions options, std::function<void(size_t, std::string_view)> write);

  /// Whether more input would keep the GPU busier. Memory stays bounded if it is added only then.
  [[nodiscard]] bool wants_input() const;
  /// Throws Error for bytes that are not text.
  void add(std::string_view bytes, bool ends_document);

  /// Submits one step, and writes what is ready.
  void step();

  /// Whether all that can be written has been.
  [[nodiscard]] bool idle() const { return windows_.empty(); }
  /// An estimate, between windows.
  [[nodiscard]] uint64_t bytes_done() const { return static_cast<uint64_t>(bytes_done_); }

 private:
  struct Sentence {
    std::vector<int32_t> source_ids, token_ids;
    std::vector<std::string> unknown;
    FinishReason finish_reason = FinishReason::kStop;
  };

  struct Item {
    size_t document;
    text::Part part;
    std::vector<text::Translated> texts;  // Its sentences, then its marked phrases.
    std::vector<Sentence> tokens;         // For each of those.
    size_t sentences = 0, unfinished = 0;
  };

  struct Window {
    std::deque<Item> items;
    size_t bytes = 0;
    bool submitted = false;
    std::future<void> prepared;  // Valid from when it takes no more input until it is submitted.

    [[nodiscard]] bool open() const { return !submitted && !prepared.valid(); }
  };

  void seal(Window& window);
  void prepare(Item& item) const;
  void submit(Window& window);
  void write_finished();

  Translator& translator_;
  TranslateOptions options_;
  const text::Framing& framing_;
  std::function<void(size_t, std::string_view)> write_;
  size_t window_bytes_;
  size_t document_ = 0;
  std::unique_ptr<text::DocumentReader> reader_;
  size_t unread_bytes_ = 0;  // Added, and not yet in a part.
  double bytes_done_ = 0;
  std::deque<Window> windows_;  // Last, so that their threads end first.
};

}  // namespace weft::api
