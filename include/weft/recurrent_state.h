// All that a recurrent model remembers of a text.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace weft {

namespace api {
class StateKeeper;
}

/// It never changes, so copies are cheap, and any number of replies may start from one. Model makes them.
class RecurrentState {
 public:
  /// Layer by layer. For RWKV: the time mix's last input, the recurrent state, and the channel mix's last input.
  [[nodiscard]] std::span<const float> values() const { return *values_; }

  /// Writes a file for Model::load_state(), which takes its name only once it is whole. Throws Error.
  void save(const std::filesystem::path& path) const;

 private:
  friend class api::StateKeeper;
  RecurrentState(std::shared_ptr<const std::vector<float>> values, std::string model)
      : values_(std::move(values)), model_(std::move(model)) {}

  std::shared_ptr<const std::vector<float>> values_;
  std::string model_;  // Its identity.
};

}  // namespace weft
