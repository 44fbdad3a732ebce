#include "models/decoder_parts.h"

#include "base/fail.h"

namespace weft::models {
namespace {

using namespace nn;

struct Heads {
  int64_t count, kv_count, dim;

  Heads(const Settings& settings, const AttentionDesign& layer)
      : count(settings.size("num_attention_heads")),
        kv_count(layer.kv_heads > 0 ? layer.kv_heads : settings.size("num_key_value_heads", count)),
        dim(layer.head_dim > 0 ? layer.head_dim : settings.size("head_dim", settings.size("hidden_size") / count)) {
    if (dim > 512 || count > 1024 || count % kv_count != 0)
      fail("the model cannot have {} heads of size {} over {} key heads", count, dim, kv_count);
  }
};

/// Without `key`, it uses the keys and values that an earlier layer has put in its cache.
struct SelfAttention {
  Linear query;
  std::optional<Linear> key, value, gate;
  std::optional<RmsNorm> query_norm, key_norm, value_norm;
  std::optional<Rope> rope;
  graph::Attention options;
  int64_t dim;
  size_t cache;

  Array operator()(const Array& x, Step& step) const {
    const auto normed = [](const std::optional<RmsNorm>& norm, const Array& y) { return norm ? (*norm)(y) : y; };
    const auto rotated = [&](const Array& y) { return rope ? (*rope)(y, step.positions) : y; };
    const Array queries = rotated(normed(query_norm, split_heads(query(x), dim)));
    if (key) {
      const Array keys = split_heads((*key)(x), dim);
      const Array values = value ? split_heads((*value)(x), dim) : rope ? rope->unpaired(keys) : keys;
      step.held.emplace(cache,
                        step.cache.add(cache, rotated(normed(key_norm, keys)), normed(value_norm, values), step.batch));
    }
    Batch in_use = step.batch;
    in_use.positions = step.positions;
    const Array attended = merge_heads(KvCache::attend(step.held.at(cache), queries, in_use, options));
    return gate ? attended * sigmoid((*gate)(x)) : attended;
  }
};

/// Of rows in which each head is followed by another of its size, those of the first or of the second.
RowOrder every_other_head(RowOrder rows, int64_t dim, bool second) {
  for (int64_t& row : rows) row += (row / dim + (second ? 1 : 0)) * dim;
  return rows;
}

}  // namespace

Array Experts::operator()(const Array& x, const array::Routes& routes) const {
  const Array hidden =
      activation(array::linear_each(x, gate, routes.experts)) * array::linear_each(x, up, routes.experts);
  return array::linear_summed(hidden * reshape(routes.shares, {x.shape(0), -1, 1}), down, routes.experts);
}

Array ShortConvolution::operator()(const Array& x, const Step& step) const {
  const std::vector<Array> past = step.cache.recall(state, x, step.batch);
  const auto term = [&](int64_t age) {
    return past[age] * slice(taps, 0, taps.shape(0) - 1 - age, taps.shape(0) - age);
  };
  Array sum = term(0);
  for (int64_t age = 1; age < taps.shape(0); ++age) sum = sum + term(age);
  return sum;
}

Parts::Parts(Loader& loader, const DecoderDesign& design)
    : loader(loader),
      design(design),
      width(loader.settings.size("hidden_size")),
      epsilon(loader.settings.number("rms_norm_eps", 1e-6)),
      activation(activation_named(design.activation)) {}

std::string Parts::prefix(int64_t layer) { return fmt::format("layers.{}.", layer); }

RmsNorm Parts::norm(const std::string& name, int64_t size, const RowOrder& order) const {
  return {loader.vector(name + ".weight", size, order, design.norm_offset), epsilon};
}

const Rope& Parts::rope(double base, int64_t dim) {
  if (const auto found = ropes_.find({base, dim}); found != ropes_.end()) return found->second;
  return ropes_.emplace(std::pair(base, dim), base > 0 ? Rope(base, dim) : Rope(loader, dim)).first->second;
}

Mixer Parts::attention(int64_t layer) {
  const std::string own = prefix(layer) + "self_attn.";
  const AttentionDesign plan = design.attention(layer);
  const Heads heads(loader.settings, plan);
  const int64_t dim = heads.dim, queries = heads.count * dim, keys = heads.kv_count * dim;
  const Rope& turns = rope(plan.rope_base, dim);
  const bool joined = loader.has(own + "qkv_proj.weight"), gated = design.gated_attention;
  const auto projection = [&](const char* name, int64_t rows, const std::function<RowOrder(const Settings&)>& order) {
    return loader.linear(own + (joined ? "qkv_proj" : name), joined ? queries + 2 * keys : rows, width, order);
  };
  const auto head_norm = [&](const std::string& name) -> std::optional<RmsNorm> {
    if (!design.head_norms) return std::nullopt;
    return norm(own + name, dim, turns.row_order(loader.settings, 1));
  };

  SelfAttention attention{
      .query = projection("q_proj", gated ? 2 * queries : queries,
                          [&](const Settings& file) {
                            const RowOrder rows = turns.row_order(file, heads.count);
                            return gated ? every_other_head(rows, dim, /*second=*/false) : rows;
                          }),
      .query_norm = head_norm(design.names.query_norm),
      .rope = plan.rotates ? std::optional(turns) : std::nullopt,
      .options = {.scale = design.score_scale, .window = plan.window, .softcap = design.score_softcap},
      .dim = dim,
      .cache = caches_[layer] = plan.keys_of ? caches_.at(*plan.keys_of) : cache_shape.attention.size()};
  if (gated)
    attention.gate = loader.linear(own + "q_proj", 2 * queries, width,
                                   every_other_head(row_range(0, queries), dim, /*second=*/true));
  if (!plan.keys_of) {
    cache_shape.attention.push_back({heads.kv_count, dim, plan.window});
    const int64_t first_key = joined ? queries : 0, first_value = joined ? queries + keys : 0;
    attention.key = projection("k_proj", keys,
                               [&](const Settings& file) { return turns.row_order(file, heads.kv_count, first_key); });
    attention.key_norm = head_norm(design.names.key_norm);
    if (!plan.keys_are_values)
      attention.value = projection("v_proj", keys, [&](const Settings&) { return row_range(first_value, keys); });
    if (design.value_norms) attention.value_norm = {full({dim}, 1), epsilon};
  }
  return {attention, loader.linear(own + design.names.output, width, queries)};
}

size_t Parts::add_state(Shape shape) {
  cache_shape.states.push_back(std::move(shape));
  return cache_shape.states.size() - 1;
}

ShortConvolution Parts::convolution(const std::string& name, int64_t channels, int64_t size, const RowOrder& order) {
  if (size < 2 || size > 16) fail("a convolution over {} tokens is not supported", size);
  return {loader.taps(name + ".weight", channels, size, order), add_state({size - 1, channels})};
}

Layer Parts::gated(const std::string& prefix, int64_t hidden) const {
  if (hidden > 1 << 24) fail("the model cannot have {} hidden units", hidden);
  const auto expansion = [&](const std::string& name, int64_t first) {
    if (!loader.has(prefix + "gate_up_proj.weight")) return loader.linear(prefix + name, hidden, width);
    return loader.linear(prefix + "gate_up_proj", 2 * hidden, width, row_range(first, hidden));
  };
  return [gate = expansion(design.names.gate, 0), up = expansion(design.names.up, hidden),
          down = loader.linear(prefix + design.names.down, width, hidden),
          activation = activation](const Array& x) { return down(activation(gate(x)) * up(x)); };
}

Experts Parts::experts(const std::string& prefix) const {
  const int64_t count = loader.settings.size("num_experts"), hidden = loader.settings.size("moe_intermediate_size");
  if (count > array::kMostExperts) fail("a layer may have up to {} experts, not {}", array::kMostExperts, count);
  return {loader.experts(prefix + "gate_proj", count, hidden, width),
          loader.experts(prefix + "up_proj", count, hidden, width),
          loader.experts(prefix + "down_proj", count, width, hidden), activation};
}

Layer Parts::feed_forward(int64_t layer) const {
  const Settings& settings = loader.settings;
  const std::string own = prefix(layer) + design.names.feed_forward;
  if (!loader.has(own + "gate.weight")) return gated(own, settings.size("intermediate_size"));

  const bool has_shared = loader.has(own + "shared_expert_gate.weight");
  const auto softmax =
      settings.flag("norm_topk_prob", has_shared) ? array::Softmax::kOverChosen : array::Softmax::kOverAll;
  Layer routed = [experts = experts(own + "experts."),
                  router = loader.router(own + "gate", settings.size("num_experts"), width),
                  chosen = settings.size("num_experts_per_tok"),
                  softmax](const Array& x) { return experts(x, array::choose_experts(router(x), chosen, softmax)); };
  if (!has_shared) return routed;
  return [routed, shared = gated(own + "shared_expert.", settings.size("shared_expert_intermediate_size")),
          gate = loader.router(own + "shared_expert_gate", 1, width)](const Array& x) {
    return routed(x) + sigmoid(gate(x)) * shared(x);
  };
}

Block Parts::block(int64_t layer, Mixer mixer, Layer feed_forward) const {
  const std::string own = prefix(layer);
  const auto output_norm = [&](const char* name) {
    return design.output_norms ? Layer(norm(own + name, width)) : Layer();
  };
  return {.norm = norm(own + design.names.norm, width),
          .mixer = std::move(mixer),
          .mixed_norm = output_norm("post_attention_layernorm"),
          .feed_forward = [first = norm(own + design.names.feed_forward_norm, width),
                           then = std::move(feed_forward)](const Array& x) { return then(first(x)); },
          .fed_norm = output_norm("post_feedforward_layernorm")};
}

}  // namespace weft::models
