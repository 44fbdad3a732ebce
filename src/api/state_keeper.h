// Makes one model's recurrent states, and refuses those of any other.
#pragma once

#include <weft/model.h>

#include "formats/checkpoint.h"
#include "generate/scheduler.h"
#include "nn/kv_cache.h"

namespace weft::api {

class StateKeeper {
 public:
  /// For a model with no states of its own.
  StateKeeper() = default;
  /// An adapter makes another model of it. Quantising at load does not.
  StateKeeper(const formats::Checkpoint& checkpoint, const LoadOptions& options, nn::CacheShape shape);

  /// Throws Error unless they are finite, and as many as the model's states have.
  [[nodiscard]] RecurrentState wrap(generate::StateValues values) const;
  /// Null if there is no state.
  [[nodiscard]] generate::StateValues unwrap(const std::optional<RecurrentState>& state) const;
  [[nodiscard]] RecurrentState load(const std::filesystem::path& path) const;

  [[nodiscard]] bool recurrent() const { return !identity_.empty(); }

 private:
  void check_recurrent() const;
  void check_identity(const std::string& identity) const;
  [[nodiscard]] std::vector<float> tuned_values(formats::Checkpoint file) const;

  nn::CacheShape shape_;
  std::string identity_;
};

}  // namespace weft::api
