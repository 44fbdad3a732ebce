#pragma once

#include "server/delta.h"
#include "server/dialect.h"

namespace weft::server {

/// Turns a text that fits call_grammar() into calls with JSON arguments, wherever the text is cut into pieces.
class CallParser {
 public:
  /// The tools must outlive this.
  CallParser(CallSyntax syntax, std::span<const Tool> tools) : syntax_(syntax), tools_(tools) {}

  void push(std::string_view piece, std::vector<Delta>& deltas);

 private:
  // Each takes what it can from `pending_`. False if it needs more text.
  bool read_name(std::vector<Delta>& deltas);
  bool read_json(std::string& json);
  bool read_tagged(std::string& json);
  bool read_gemma(std::string& json);

  /// Tracks a letter outside any string, and ends the call with its last bracket.
  void nest(char letter);

  CallSyntax syntax_;
  std::span<const Tool> tools_;
  std::string pending_;
  const Tool* tool_ = nullptr;  // Null between calls.
  std::string brackets_;        // Those that are open.
  bool in_string_ = false, escaped_ = false, before_key_ = false;
};

}  // namespace weft::server
