// The text model of Qwen3.5, dense or with experts. Most layers have a gated DeltaNet in place of attention.
#include <cmath>
#include <utility>

#include "formats/checkpoint.h"
#include "models/architectures.h"
#include "models/decoder_parts.h"
#include "models/value_heads.h"

namespace weft::models {
namespace {

using namespace nn;

Array unit_length(const Array& x) { return x * rsqrt(sum(x * x, -1) + 1e-6); }

/// Each head's state maps keys to values. A token decays it, then moves what its key maps to towards its value.
struct GatedDeltaNet {
  ValueHeads heads;
  Linear input, gate, interval, strength;
  ShortConvolution convolution;
  Array rates, interval_bias;
  RmsNorm norm;
  size_t state;

  Array operator()(const Array& x, Step& step) const {
    const Array mixed = silu(convolution(input(x), step));
    const int64_t keys_end = heads.keys_width();
    const Array query = unit_length(heads.spread(slice(mixed, 1, 0, keys_end / 2))) / std::sqrt(heads.key_size);
    const Array key = unit_length(heads.spread(slice(mixed, 1, keys_end / 2, keys_end)));
    const Array value = split_heads(slice(mixed, 1, keys_end, mixed.shape(1)), heads.size);
    const Array decay = split_heads(exp(rates * logaddexp(interval(x) + interval_bias, 0)), 1);
    const Array beta = split_heads(sigmoid(strength(x)), 1);
    const Array y = step.cache.recur(
        state, {.query = query, .key = key, .value = beta * value, .decay = decay, .a = -decay * beta * key, .b = key},
        step.batch);
    return merge_heads(norm(y)) * silu(gate(x));
  }
};

/// GGUF has the rates themselves, and a folder their logarithms.
Array decay_rates(const Loader& loader, const std::string& prefix, int64_t heads) {
  if (loader.has(prefix + "A")) return loader.vector(prefix + "A", heads);
  std::vector<float> rates = loader.floats(prefix + "A_log", heads);
  for (float& rate : rates) rate = -std::exp(rate);
  return Array(rates);
}

/// Heads stay in the order of the model's file, and an adapter's are brought to it.
Mixer gated_delta_net(Parts& parts, const std::string& prefix) {
  Loader& loader = parts.loader;
  const ValueHeads heads(loader.settings, loader.settings.flag("value_heads_tiled", false));
  const auto projection = [&](const char* name, int64_t rows_each, int64_t first = 0) {
    return loader.linear(prefix + name, first + heads.count * rows_each, parts.width,
                         [&](const Settings& file) { return heads.order(file, rows_each, first); });
  };
  const int64_t values = heads.count * heads.size;
  const GatedDeltaNet mix{.heads = heads,
                          .input = projection("in_proj_qkv", heads.size, heads.keys_width()),
                          .gate = projection("in_proj_z", heads.size),
                          .interval = projection("in_proj_a", 1),
                          .strength = projection("in_proj_b", 1),
                          .convolution = parts.convolution(prefix + "conv1d", heads.keys_width() + values,
                                                           loader.settings.size("linear_conv_kernel_dim")),
                          .rates = decay_rates(loader, prefix, heads.count),
                          .interval_bias = loader.vector(prefix + "dt_bias", heads.count),
                          .norm = {loader.vector(prefix + "norm.weight", heads.size), parts.epsilon},
                          .state = parts.add_state({heads.count, heads.size, heads.key_size})};

  Linear output = loader.linear(prefix + "out_proj", parts.width, values);
  if (!output.adapter || Settings(loader.choices.adapter->config).flag("value_heads_tiled", false) == heads.tiled)
    return {mix, output};
  const LowRank adapter = *std::exchange(output.adapter, std::nullopt);
  return {mix, [=](const Array& x) { return output(x) + adapter(heads.in_other_order(x)); }};
}

Block qwen3_5_block(Parts& parts, int64_t layer) {
  const std::string prefix = Parts::prefix(layer) + "linear_attn.";
  Mixer mixer = parts.loader.has(prefix + "conv1d.weight") ? gated_delta_net(parts, prefix) : parts.attention(layer);
  return parts.block(layer, std::move(mixer), parts.feed_forward(layer));
}

}  // namespace

std::shared_ptr<LanguageModel> load_qwen3_5(Loader& loader) {
  return load_decoder(loader, {.attention = [](int64_t) { return AttentionDesign{}; },
                               .activation = loader.settings.text("hidden_act", "silu"),
                               .head_norms = true,
                               .gated_attention = true,
                               .norm_offset = loader.settings.flag("norms_include_one", false) ? 0.0F : 1.0F,
                               .block = qwen3_5_block});
}

}  // namespace weft::models
