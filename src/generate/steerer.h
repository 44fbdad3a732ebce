// Draws that are not plain: with penalties, biases, masks or scores. They are a program of their own after the model's,
// so that the host can work out a mask while the model runs.
#pragma once

#include <map>

#include "generate/mirrored.h"
#include "generate/scheduler.h"

namespace weft::generate {

/// What to do with one row of logits.
struct Draw {
  const Request* request = nullptr;  ///< Null draws nothing.
  int64_t place = -1;
  int64_t position = 0;            ///< Of the token to be drawn.
  std::span<const uint32_t> mask;  ///< Empty allows every token.
};

class Steerer {
 public:
  /// Tokens go to `latest`, by place. It must outlive this.
  Steerer(const array::State& latest, int64_t rows, int64_t vocabulary);

  /// Where a step leaves its logits, a row for each draw.
  [[nodiscard]] const Array& logits() const { return logits_.array(); }

  /// Readies a place for a request whose first `prompt_length` tokens are not part of its reply.
  void start(int64_t place, const Request& request, int64_t prompt_length);

  /// Readbacks of each place's latest token, and of the scores if any request wants them.
  [[nodiscard]] std::pair<gpu::ReadbackPtr, gpu::ReadbackPtr> draw(std::span<const Draw> draws);

  /// Waits for the scores of that many draws.
  [[nodiscard]] static std::vector<Scores> read_scores(const gpu::ReadbackPtr& readback, int64_t draws);

 private:
  enum class Scoring : uint8_t { kNone, kChosen, kTop };

  /// What tells one program from another.
  struct Form {
    int64_t rows;
    Scoring scoring = Scoring::kNone;
    bool counts = false;
    auto operator<=>(const Form&) const = default;
  };

  /// Any scores come first.
  [[nodiscard]] std::vector<Array> trace(const Form& form) const;

  const array::State& latest_;
  int64_t vocabulary_, mask_words_;
  array::State logits_;
  array::State counts_;  // [place, token]: 1 if the prompt has it, and 2 for each time that the reply does.
  array::State biases_;  // [place, token]
  array::State fields_;  // The seeds, the places, and then the masks.
  Mirrored<float> settings_;
  std::map<Form, array::Program> programs_;
  std::vector<int32_t> field_values_;
};

}  // namespace weft::generate
