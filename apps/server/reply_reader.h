// Sorts a reply's tokens into reasoning, text and tool calls as they come, and says which tokens may come next.
#pragma once

#include "server/call_parser.h"
#include "text/grammar.h"
#include "text/stop_filter.h"
#include "text/stream_decoder.h"

namespace weft::server {

/// What the replies to one request share.
struct ReplyRules {
  enum class Thinking : uint8_t { kNever, kMayStart, kStarted };

  text::Tokenizer tokenizer;
  Dialect dialect;
  std::vector<int32_t> stop_tokens;
  std::vector<std::string> stop_strings;  ///< They end the text, but not reasoning or calls.
  bool continues_text = false;
  bool drops_space = false;  ///< Spaces at the start are no part of the reply.
  Thinking thinking = Thinking::kNever;
  std::optional<text::Matcher> answer;  ///< The form of the text.
  std::vector<Tool> tools;              ///< Those that may be called.
  std::optional<text::Matcher> calls;   ///< Their call_grammar().
  bool must_call = false;

  [[nodiscard]] bool has_grammar() const { return answer || calls; }
};

/// Reasoning and free text are not masked, so they cost no walk through the vocabulary. A grammar takes over once the
/// reasoning has ended, or a call has opened.
class ReplyReader {
 public:
  explicit ReplyReader(std::shared_ptr<const ReplyRules> rules);

  /// As text::Matcher::allow().
  void allow(std::span<uint32_t> mask);

  /// `scored` is passed on if the token is part of the text. False once a stop string has ended the reply.
  bool push(int32_t token, std::optional<ScoredToken> scored, std::vector<Delta>& deltas);

  /// Adds what was held back, and the reason.
  void finish(bool out_of_tokens, std::vector<Delta>& deltas);

  [[nodiscard]] int64_t reasoning_tokens() const { return reasoning_tokens_; }

 private:
  enum class Part : uint8_t { kOpening, kReasoning, kText, kCalls };

  // Each takes what it can from `pending_`, and may move on to a later part. At the `end`, nothing is held back.
  void read(bool end, std::vector<Delta>& deltas);
  void read_opening(bool end);
  void read_reasoning(bool end, std::vector<Delta>& deltas);
  void read_text(bool end, std::vector<Delta>& deltas);

  void start_part(Part part);
  /// Takes the text that is surely before any of the markers, or the spaces before one. True if a marker is next.
  bool take_until(std::span<const std::string> markers, bool end, std::string& taken);

  std::shared_ptr<const ReplyRules> rules_;
  bool bound_;  // Whether a grammar holds from the answer's first token.
  std::vector<std::string> openers_;
  text::StreamDecoder decoder_;
  text::StopFilter filter_;
  CallParser parser_;
  std::vector<text::Matcher> matchers_;   // Those that the reply still fits.
  std::optional<int32_t> passing_token_;  // May come next though no grammar has it.
  Part part_ = Part::kOpening;
  bool part_is_empty_ = true;
  std::string pending_;
  int64_t reasoning_tokens_ = 0;
};

}  // namespace weft::server
