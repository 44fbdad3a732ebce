// The generation loop of encoder-decoder models: source ids in, target ids out.
#pragma once

#include <weft/sampling.h>

#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace weft::models {
struct EncoderDecoder;
}

namespace weft::generate {

struct SearchSettings;

struct BeamRequest {
  std::vector<int32_t> source;
  int64_t max_tokens = 1;
  int64_t beams = 1;
  Sampling sampling;  ///< A temperature needs one beam.
  int32_t start_token = 0;
  std::optional<int32_t> first_token;  ///< Forced.
  /// With one beam, called with each token as it comes. Returning false cancels the request. Optional.
  std::function<bool(int32_t)> on_token;
  /// Given the tokens, less the one that stopped them.
  std::function<void(std::vector<int32_t>, FinishReason)> on_finish;
};

/// Requests start in order, and leave the batch as they finish. Those that run together have the same beams and
/// sampling.
class BeamScheduler {
 public:
  BeamScheduler(const std::shared_ptr<models::EncoderDecoder>& model, const SearchSettings& settings);
  ~BeamScheduler();

  /// Queues a request. Throws Error for one that passes the model's limits.
  void submit(BeamRequest request);

  /// Submits one step, and delivers the results that are due. Returns false once every request has finished.
  bool step();

  /// Requests that have yet to start.
  [[nodiscard]] int64_t waiting() const;
  /// The most beams, over all requests, that run at once.
  [[nodiscard]] int64_t max_rows() const;
  /// How many dispatches the latest step of the decoder made.
  [[nodiscard]] int64_t dispatches_per_step() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weft::generate
