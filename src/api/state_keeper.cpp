#include "api/state_keeper.h"

#include <algorithm>
#include <cmath>

#include "formats/adapter.h"
#include "formats/file_checks.h"
#include "formats/rwkv.h"
#include "formats/state_file.h"
#include "models/rwkv.h"

namespace weft {

void RecurrentState::save(const std::filesystem::path& path) const {
  formats::write_state_file(path, model_, *values_);
}

namespace api {

StateKeeper::StateKeeper(const formats::Checkpoint& checkpoint, const LoadOptions& options, nn::CacheShape shape)
    : shape_(std::move(shape)) {
  if (!shape_.attention.empty()) return;
  identity_ = formats::identity_of(checkpoint);
  if (!options.lora.empty())
    identity_ += fmt::format("+{}*{}", formats::identity_of(formats::open_adapter(options.lora)), options.lora_scale);
}

void StateKeeper::check_recurrent() const {
  if (!recurrent()) fail("only a model with no attention, such as RWKV, has a state that can be saved or loaded");
}

void StateKeeper::check_identity(const std::string& identity) const {
  check_recurrent();
  if (identity != identity_) fail("the state is from another model: {:?}, where this one is {:?}", identity, identity_);
}

RecurrentState StateKeeper::wrap(generate::StateValues values) const {
  check_recurrent();
  if (std::ssize(*values) != shape_.state_size())
    fail("the state has {} values, and this model's have {}", values->size(), shape_.state_size());
  if (!std::ranges::all_of(*values, [](float value) { return std::isfinite(value); }))
    fail("the state has values that are not finite");
  return {std::move(values), identity_};
}

generate::StateValues StateKeeper::unwrap(const std::optional<RecurrentState>& state) const {
  if (!state) return nullptr;
  check_identity(state->model_);
  return state->values_;
}

std::vector<float> StateKeeper::tuned_values(formats::Checkpoint file) const {
  formats::translate_rwkv_states(file);
  if (file.tensors.empty()) fail("this RWKV file has no time_state tensors");
  const int64_t layers = std::ssize(shape_.states) / models::rwkv::kStatesALayer;
  if (std::ssize(file.tensors) != layers)
    fail("the state is for another model: it has {} layers, and this one has {}", file.tensors.size(), layers);
  return models::rwkv::tuned_start(nn::Loader(file, {}), shape_);
}

RecurrentState StateKeeper::load(const std::filesystem::path& path) const {
  check_recurrent();
  std::optional<formats::SavedState> saved = formats::read_state_file(path);
  std::optional<formats::Checkpoint> tuned = saved ? std::nullopt : formats::read_rwkv_tensors(path);
  return formats::blaming(path, [&] {
    if (!saved && !tuned) fail("this is neither a state that weft saved nor a tuned RWKV state");
    if (saved) check_identity(saved->model);
    return wrap(
        std::make_shared<std::vector<float>>(saved ? std::move(saved->values) : tuned_values(std::move(*tuned))));
  });
}

}  // namespace api
}  // namespace weft
