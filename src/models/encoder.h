#pragma once

#include <weft/array.h>

#include <memory>

#include "nn/load_choices.h"

namespace weft::models {

/// Texts as packed rows, a whole number of attention's pages. Each field has an entry for each row.
struct PackedTexts {
  Array tokens;
  Array first_rows, last_rows;  ///< Of the text that the row belongs to.
};

/// A network in which each token sees the whole of its text.
class Encoder {
 public:
  virtual ~Encoder() = default;
  [[nodiscard]] virtual int64_t vocabulary() const = 0;
  [[nodiscard]] virtual int64_t max_tokens() const = 0;
  /// [rows, width].
  [[nodiscard]] virtual Array states(const PackedTexts& texts) const = 0;
};

/// Uploads the weights of a checkpoint for which formats::is_encoder() holds.
[[nodiscard]] std::shared_ptr<Encoder> load_encoder(const formats::Checkpoint& checkpoint,
                                                    const nn::LoadChoices& choices);

}  // namespace weft::models
