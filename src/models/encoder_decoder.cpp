#include "models/encoder_decoder.h"

#include <fmt/ranges.h>

#include "array/stateful_ops.h"
#include "base/encoding.h"
#include "base/fail.h"
#include "base/numbers.h"
#include "formats/checkpoint.h"
#include "kernels/variants.h"

namespace weft::models {
namespace {

using namespace nn;
using Block = EncoderDecoder::Block;
using Method = graph::Matmul::Method;
using Norm = EncoderDecoder::Norm;
using Stack = EncoderDecoder::Stack;

constexpr int64_t kSentenceKeys = 32;

Method method_of(const Array& x, const Linear& layer) {
  return kernels::matmul_method(x.shape(0), layer.weights.matrix().parts[0].packing);
}

/// A norm's results fit in f16, and a product on matrices rounds them so anyway.
Array as_operand(const Array& normalized) { return astype(normalized, DType::kFloat16); }

/// The residual stream, with each sublayer's norm before the sublayer or after its sum.
class Residual {
 public:
  Residual(const EncoderDecoder& model, const Stack& stack, const Array& tokens, const Array& positions)
      : x_(take(stack.embedding, tokens) * model.embedding_scale), norm_first_(model.norm_first), stack_(stack) {
    if (stack.positions) x_ = x_ + take(*stack.positions, positions);
    if (stack.embedding_norm) x_ = stack.embedding_norm(x_);
  }

  void add(const Norm& norm, const std::function<Array(const Array&)>& sublayer) {
    if (norm_first_ || owed_ == nullptr) {
      x_ = x_ + sublayer(norm_first_ ? norm(x_) : x_);
    } else {
      const auto [input, kept] = normalized_twice();
      x_ = kept + sublayer(input);
    }
    owed_ = &norm;
  }

  [[nodiscard]] Array result() const { return norm_first_ ? stack_.last_norm(x_) : (*owed_)(x_); }

 private:
  /// The next product needs the norm of a sum, and so does the next sum. Neither should take a kernel more than it
  /// must.
  [[nodiscard]] std::pair<Array, Array> normalized_twice() const {
    const Array x = (*owed_)(x_);
    switch (method_of(x, stack_.blocks[0].up)) {
      case Method::kMatvec:
        return {x, (*owed_)(x_)};  // Each folds into its own kernel.
      case Method::kMatrices: {
        const Array halves = as_operand(x);
        return {halves, astype(halves, DType::kFloat32)};
      }
      default:
        return {x, x};
    }
  }

  Array x_;
  bool norm_first_;
  const Stack& stack_;
  const Norm* owed_ = nullptr;  // If norms come last, the one that x has yet to pass.
};

Array feed_forward(const EncoderDecoder& model, const Block& block, const Array& x) {
  const Array hidden = block.gate ? model.activation((*block.gate)(x)) * block.up(x) : model.activation(block.up(x));
  return model.hidden_range == 1 ? block.down(hidden) : block.down(hidden / model.hidden_range) * model.hidden_range;
}

}  // namespace

CacheShape EncoderDecoder::cache_shape() const { return {std::ssize(decoder.blocks), decoder.heads, decoder.head_dim}; }

std::vector<Array> EncoderDecoder::encode(const PackedTexts& texts, const Array& slots, const KvCache& sources) const {
  const int64_t rows = texts.tokens.size();
  const Array pages = reshape(arange(rows / kPageTokens), {1, -1});
  Residual stream(*this, encoder, texts.tokens, arange(rows) - texts.first_rows);
  for (const Block& block : encoder.blocks) {
    stream.add(block.own.norm, [&](const Array& x) {
      const auto heads = [&](const Linear& layer) { return split_heads(layer(x), encoder.head_dim); };
      return block.own.output(merge_heads(
          array::attention(heads(block.own.query), heads(block.own.key), heads(block.own.value), texts.last_rows, pages,
                           {.scale = score_scale, .expected_keys = kSentenceKeys}, texts.first_rows, encoder.biases)));
    });
    stream.add(block.feed_forward_norm, [&](const Array& x) { return feed_forward(*this, block, x); });
  }

  const Array x = stream.result();
  const Batch batch{texts.tokens, texts.last_rows, slots, pages};
  std::vector<Array> writes;
  for (size_t layer = 0; layer < decoder.blocks.size(); ++layer) {
    const Attention& cross = decoder.blocks[layer].cross.value();
    const KvCache::Held held = sources.add(layer, split_heads(cross.key(x), decoder.head_dim),
                                           split_heads(cross.value(x), decoder.head_dim), batch);
    writes.insert(writes.end(), {held.keys, held.values});
  }
  return writes;
}

Array EncoderDecoder::decode(const Batch& batch, const KvCache& cache, const SourcePlaces& places,
                             const KvCache& sources) const {
  const auto heads = [&](const Array& x) { return split_heads(x, decoder.head_dim); };
  Residual stream(*this, decoder, batch.tokens, batch.positions);
  for (size_t layer = 0; layer < decoder.blocks.size(); ++layer) {
    const Block& block = decoder.blocks[layer];
    stream.add(block.own.norm, [&](const Array& x) {
      const KvCache::Held held = cache.add(layer, heads(block.own.key(x)), heads(block.own.value(x)), batch);
      return block.own.output(merge_heads(array::attention(
          heads(block.own.query(x)), held.keys, held.values, batch.positions, batch.page_tables,
          {.scale = score_scale, .expected_keys = kSentenceKeys, .page_tokens = 1}, {}, decoder.biases)));
    });
    const Attention& cross = block.cross.value();
    stream.add(cross.norm, [&](const Array& x) {
      const KvCache::Held held = sources.held(layer, places.page_tables);
      return cross.output(
          merge_heads(array::attention(heads(cross.query(x)), held.keys, held.values, places.last_positions,
                                       held.page_tables, {.scale = score_scale, .expected_keys = kSentenceKeys})));
    });
    stream.add(block.feed_forward_norm, [&](const Array& x) { return feed_forward(*this, block, x); });
  }
  const Array x = stream.result();
  return method_of(x, head) == Method::kMatrices ? astype(as_operand(x), DType::kFloat32) : x;
}

Array EncoderDecoder::logits(const Array& decoded, const Array& tokens) const {
  const Array products = sum(take(head.weights, tokens, Bounds::kClip) * expand_dims(decoded, 1), {std::vector{2}});
  return (head.bias ? products + take(*head.bias, tokens, 0, Bounds::kClip) : products) * output_scale;
}

RowOrder embedding_rows(int64_t vocabulary) {
  RowOrder rows = row_range(0, vocabulary);
  rows.resize(round_up(vocabulary, 32));
  return rows;
}

std::vector<float> read_table(const formats::Checkpoint& checkpoint, const std::string& name, int64_t rows,
                              int64_t columns) {
  const auto found = checkpoint.tensors.find(name);
  if (found == checkpoint.tensors.end()) fail("the model lacks the tensor {}", name);
  const formats::StoredTensor& tensor = found->second;
  if (tensor.shape != Shape{rows, columns} || tensor.format->quantized()) {
    fail("the tensor {} is {} {}, where the model's settings imply floats [{}, {}]", name, tensor.format->name,
         tensor.shape, rows, columns);
  }
  std::vector<float> values(rows * columns);
  std::vector<std::byte> scratch;
  for (int64_t row = 0; row < rows; ++row)
    widen(*tensor.format, tensor.row(row, scratch), std::span(values).subspan(row * columns, columns));
  return values;
}

std::array<Weights, 3> load_embeddings(Loader& loader, const formats::Checkpoint& checkpoint, int64_t source_vocabulary,
                                       int64_t target_vocabulary) {
  const auto load = [&](const std::string& name, int64_t vocabulary) {
    if (vocabulary > 1 << 22) fail("the model cannot have {} tokens", vocabulary);
    return loader.matrix(name, vocabulary, loader.settings.size("d_model"), embedding_rows(vocabulary));
  };
  const std::string of_encoder = "encoder.embed_tokens.weight", of_decoder = "decoder.embed_tokens.weight";
  const bool shared = loader.settings.flag("share_encoder_decoder_embeddings", true);
  // A file keeps a tied matrix under any one of its names.
  std::string name = of_decoder;
  for (const std::string& other :
       {std::string("lm_head.weight"), of_encoder, of_decoder, std::string("shared.weight")}) {
    if (loader.has(other) && (shared || other == of_decoder || other == "lm_head.weight")) name = other;
  }
  const Weights target = load(name, target_vocabulary);
  const bool own_head = !loader.settings.flag("tie_word_embeddings", true) ||
                        (name != "lm_head.weight" && formats::has_own_head(checkpoint));
  return {shared ? target : load(of_encoder, source_vocabulary), target,
          own_head ? load("lm_head.weight", target_vocabulary) : target};
}

std::shared_ptr<EncoderDecoder> load_encoder_decoder(const formats::Checkpoint& checkpoint,
                                                     const LoadChoices& choices) {
  Loader loader(checkpoint, choices);
  auto model = std::make_shared<EncoderDecoder>(
      loader.settings.text("model_type") == "t5" ? load_t5(loader, checkpoint) : load_bart(loader, checkpoint));
  loader.finish();
  return model;
}

}  // namespace weft::models
