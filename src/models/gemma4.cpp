// The text model of Gemma 4. The small sizes give each layer an input of its own, and their last layers share earlier
// ones' keys. Another size has experts beside each feed-forward.
#include <cmath>

#include "base/fail.h"
#include "models/architectures.h"
#include "models/decoder_parts.h"

namespace weft::models {
namespace {

using namespace nn;

bool shares_keys(const Settings& settings, int64_t layer) {
  return layer >= settings.size("num_hidden_layers") - settings.count("num_kv_shared_layers", 0);
}

AttentionDesign attention_of(const Settings& settings, int64_t layer) {
  const bool slides = gemma4_slides(settings, layer);
  AttentionDesign design = slides ? AttentionDesign{.window = settings.size("sliding_window"),
                                                    .rope_base = settings.number("rope_local_base_freq")}
                                  : AttentionDesign{.head_dim = settings.size("global_head_dim"),
                                                    .kv_heads = settings.count("num_global_key_value_heads", 0),
                                                    .keys_are_values = settings.flag("attention_k_eq_v", false)};
  if (!shares_keys(settings, layer)) return design;
  for (int64_t earlier = 0; earlier < layer; ++earlier) {
    if (gemma4_slides(settings, earlier) == slides) design.keys_of = earlier;
  }
  if (!design.keys_of) fail("layer {} has no earlier layer whose keys it could share", layer);
  return design;
}

/// Adds the experts' result to that of `dense`. Each takes the residual stream itself, and has norms of its own.
Layer with_experts(const Parts& parts, const std::string& prefix, const Layer& dense) {
  Loader& loader = parts.loader;
  const int64_t width = parts.width, count = loader.settings.size("num_experts");
  return [dense, width, chosen = loader.settings.size("top_k_experts"), experts = parts.experts(prefix + "experts."),
          router = loader.router(prefix + "router.proj", count, width),
          router_norm = RmsNorm{loader.vector(prefix + "router.scale", width), parts.epsilon},
          gains = loader.vector(prefix + "router.per_expert_scale", count),
          dense_norm = parts.norm(prefix + "post_feedforward_layernorm_1", width),
          before = parts.norm(prefix + "pre_feedforward_layernorm_2", width),
          after = parts.norm(prefix + "post_feedforward_layernorm_2", width)](const Array& x) {
    array::Routes routes =
        array::choose_experts(router(router_norm(x)) / std::sqrt(width), chosen, array::Softmax::kOverChosen);
    routes.shares = routes.shares * take(gains, routes.experts, 0, Bounds::kClip);
    return dense_norm(dense(x)) + after(experts(before(x), routes));
  };
}

/// The width of a layer's own input, or 0.
int64_t input_size(const Loader& loader) {
  return loader.has("embed_tokens_per_layer.weight") ? loader.settings.size("hidden_size_per_layer_input", 256) : 0;
}

/// Gives [rows, layers * size].
auto layer_inputs(const Parts& parts, int64_t size) {
  Loader& loader = parts.loader;
  const int64_t all = loader.settings.size("num_hidden_layers") * size, width = parts.width;
  const int64_t vocabulary = loader.settings.size("vocab_size_per_layer_input", loader.settings.size("vocab_size"));
  return [size, width, table = loader.matrix("embed_tokens_per_layer.weight", vocabulary, all),
          projection = loader.linear("per_layer_model_projection", all, width),
          norm = parts.norm("per_layer_projection_norm", size)](const Array& tokens, const Array& embedded) {
    const Array projected = merge_heads(norm(split_heads(projection(embedded) / std::sqrt(width), size)));
    return (projected + take(table, tokens, Bounds::kClip) * std::sqrt(size)) * std::sqrt(0.5);
  };
}

Block gemma4_block(Parts& parts, int64_t layer) {
  Loader& loader = parts.loader;
  const Settings& settings = loader.settings;
  const std::string prefix = Parts::prefix(layer);
  const bool wide = settings.flag("use_double_wide_mlp", false) && shares_keys(settings, layer);
  Mixer attention = parts.attention(layer);
  Block block = parts.block(layer, std::move(attention),
                            parts.gated(prefix + "mlp.", settings.size("intermediate_size") * (wide ? 2 : 1)));
  if (settings.flag("enable_moe_block", false)) block.feed_forward = with_experts(parts, prefix, block.feed_forward);

  const double scale = loader.has(prefix + "layer_scalar") ? loader.floats(prefix + "layer_scalar", 1)[0] : 1;
  block.finish = [scale](const Array& x, const Step&) { return x * scale; };
  if (const int64_t size = input_size(loader); size > 0) {
    block.finish =
        [=, activation = parts.activation, gate = loader.linear(prefix + "per_layer_input_gate", size, parts.width),
         projection = loader.linear(prefix + "per_layer_projection", parts.width, size),
         norm = parts.norm(prefix + "post_per_layer_input_norm", parts.width)](const Array& x, const Step& step) {
          const Array own = slice(step.layer_inputs.value(), 1, layer * size, (layer + 1) * size);
          return (x + norm(projection(activation(gate(x)) * own))) * scale;
        };
  }
  return block;
}

}  // namespace

bool gemma4_slides(const Settings& settings, int64_t layer) {
  return layer + 1 < settings.size("num_hidden_layers") && window_of(settings, layer, (layer + 1) % 6 != 0) > 0;
}

std::shared_ptr<LanguageModel> load_gemma4(Loader& loader) {
  const Settings& settings = loader.settings;
  if (settings.text("use_bidirectional_attention", "") == "all")
    fail("Gemma with bidirectional attention is not supported");
  DecoderDesign design{.attention = [&](int64_t layer) { return attention_of(settings, layer); },
                       .activation = settings.text("hidden_activation", "gelu_pytorch_tanh"),
                       .tied_by_default = true,
                       .head_norms = true,
                       .value_norms = true,
                       .output_norms = true,
                       .embedding_scale = std::sqrt(settings.size("hidden_size")),
                       .score_scale = 1,
                       .logit_softcap = static_cast<float>(settings.number("final_logit_softcapping", 0)),
                       .names = {.feed_forward_norm = "pre_feedforward_layernorm"},
                       .block = gemma4_block};
  if (const int64_t size = input_size(loader); size > 0)
    design.layer_inputs = layer_inputs(Parts(loader, design), size);
  return load_decoder(loader, design);
}

}  // namespace weft::models
