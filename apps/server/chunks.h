// What completions and chat completions spell alike.
#pragma once

#include "server/writer.h"

namespace weft::server {

/// A token, its bytes and its log probability, with those of the likeliest.
[[nodiscard]] Json score_json(const ScoredToken& token, bool with_top = true);

class ChunkEncoder : public Encoder {
 public:
  /// Reads `stream_options`.
  ChunkEncoder(Fields& fields, bool streams, std::string_view id_prefix, std::string_view object,
               const std::string& model);

  Json finish(const Usage& usage, std::string& events) final;
  void fail(const ApiError& error, std::string& events) final;

 protected:
  /// Appends the event of a chunk with one choice.
  void send(const Json& choice, std::string& events) const;
  /// Of the whole answer.
  [[nodiscard]] virtual Json choices() = 0;

  bool streams_;

 private:
  bool sends_usage_;
  Json head_;
  std::string head_text_;  // All of a chunk that comes before its choice.
};

}  // namespace weft::server
