#include "nn/loader.h"

#include <fmt/ranges.h>
#include <weft/device.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include "base/encoding.h"
#include "base/fail.h"
#include "formats/checkpoint.h"

namespace weft::nn {
namespace {

using formats::StoredTensor;

/// Files differ in which axes of size 1 they keep. The last axis is always that of the rows.
Shape without_ones(Shape shape) {
  if (!shape.empty()) shape.erase(std::remove(shape.begin(), shape.end() - 1, 1), shape.end() - 1);
  return shape;
}

const StoredTensor& find(const formats::Checkpoint& checkpoint, const std::string& name, Shape shape) {
  const auto found = checkpoint.tensors.find(name);
  if (found == checkpoint.tensors.end()) fail("the model lacks the tensor {}", name);
  if (found->second.transposed) std::ranges::reverse(shape);
  if (without_ones(found->second.shape) != without_ones(shape)) {
    fail("the tensor {} has the shape {}, where the model's settings imply {}", name, found->second.shape, shape);
  }
  return found->second;
}

/// What the user wants a tensor converted to. The first number among the parts of its name is its layer.
const WeightFormat* wanted_for(const std::string& name, const LoadChoices& choices) {
  if (!choices.quantize_layers) return choices.quantize;
  for (size_t dot = name.find('.'); dot != std::string::npos; dot = name.find('.', dot + 1)) {
    int64_t layer = 0;
    if (std::from_chars(&name[dot + 1], name.data() + name.size(), layer).ec == std::errc())
      return layer < *choices.quantize_layers ? choices.quantize : nullptr;
  }
  return nullptr;
}

const WeightFormat& format_for(const StoredTensor& matrix, const WeightFormat* wanted) {
  const int64_t columns = matrix.row_major_shape().back();
  const WeightFormat* format =
      wanted == nullptr || matrix.format->quantized() ? nullptr : format_for_rows(*wanted, columns);
  return format != nullptr ? *format : *matrix.format;
}

Weights add_matrix(array::WeightUpload& upload, const StoredTensor& tensor, const WeightFormat* quantize,
                   RowOrder order, int64_t experts = 1) {
  const int64_t columns = tensor.row_major_shape().back();
  const int64_t rows =
      order.empty() ? graph::count_of(tensor.shape) / std::max<int64_t>(columns * experts, 1) : std::ssize(order);
  const WeightFormat& format = format_for(tensor, quantize);
  return upload.add(
      format, rows, columns,
      [tensor, &format, order = std::move(order)](int64_t row, std::vector<std::byte>& scratch) {
        const auto stored = tensor.row(order.empty() ? row : order[row], scratch);
        if (&format == tensor.format) return stored;
        convert(*tensor.format, stored, format, scratch);
        return std::span<const std::byte>(scratch);
      },
      experts);
}

std::vector<float> floats_of(const StoredTensor& tensor, const std::string& name) {
  if (tensor.format->quantized())
    fail("the tensor {} is {}, and only matrices may be quantised", name, tensor.format->name);
  std::vector<float> values(graph::count_of(tensor.shape));
  const int64_t length = tensor.shape.back();
  std::vector<std::byte> scratch;
  for (int64_t first = 0; first < std::ssize(values); first += length)
    widen(*tensor.format, tensor.row(first / length, scratch), std::span(values).subspan(first, length));
  return values;
}

}  // namespace

RowOrder row_range(int64_t first, int64_t count) {
  RowOrder rows(count);
  std::iota(rows.begin(), rows.end(), first);
  return rows;
}

Loader::Loader(const formats::Checkpoint& checkpoint, const LoadChoices& choices)
    : settings(checkpoint.config), choices(choices), checkpoint_(checkpoint) {
  uint64_t needed = 0;
  for (const auto& [name, tensor] : checkpoint.tensors) {
    if (tensor.shape.size() < 2) continue;
    const WeightFormat& format = format_for(tensor, wanted_for(name, choices));
    needed += graph::count_of(tensor.shape) / format.block_weights * format.block_bytes;
  }
  const DeviceInfo device = current_device();
  if (device.memory_bytes > 0 && needed > device.memory_bytes) {
    fail<DeviceError>("the model needs {} MiB of GPU memory, and {} has {} MiB", needed >> 20, device.name,
                      device.memory_bytes >> 20);
  }
}

bool Loader::has(const std::string& name) const { return checkpoint_.tensors.contains(name); }

std::vector<float> Loader::floats(const std::string& name, int64_t size) const {
  return floats_of(find(checkpoint_, name, {size}), name);
}

Array Loader::vector(const std::string& name, int64_t size, const RowOrder& order, float offset) const {
  std::vector<float> values = floats(name, size);
  for (float& value : values) value += offset;
  std::vector<float> ordered;
  for (const int64_t index : order) ordered.push_back(values[index]);
  return Array(order.empty() ? values : ordered);
}

Array Loader::taps(const std::string& name, int64_t channels, int64_t taps, const RowOrder& order) const {
  const std::vector<float> stored = floats_of(find(checkpoint_, name, {channels, taps}), name);
  std::vector<float> values(stored.size());
  for (int64_t i = 0; i < std::ssize(values); ++i)
    values[i] = stored[(order.empty() ? i % channels : order[i % channels]) * taps + i / channels];
  return {values, {taps, channels}};
}

Weights Loader::experts(const std::string& name, int64_t count, int64_t rows, int64_t columns) {
  return add_matrix(upload_, find(checkpoint_, name, {count, rows, columns}), wanted_for(name, choices), {}, count);
}

Weights Loader::unquantized_matrix(const std::string& name, int64_t rows, int64_t columns) {
  return add_matrix(upload_, find(checkpoint_, name, {rows, columns}), nullptr, {});
}

Linear Loader::router(const std::string& prefix, int64_t outputs, int64_t inputs) {
  return {unquantized_matrix(prefix + ".weight", outputs, inputs), std::nullopt, low_rank(prefix, outputs, inputs, {})};
}

Weights Loader::matrix(const std::string& name, int64_t rows, int64_t columns, RowOrder order) {
  return add_matrix(upload_, find(checkpoint_, name, {rows, columns}), wanted_for(name, choices), std::move(order));
}

Linear Loader::linear(const std::string& prefix, int64_t outputs, int64_t inputs, const RowOrder& order) {
  return linear(prefix, outputs, inputs, [&](const Settings&) { return order; });
}

Linear Loader::linear(const std::string& prefix, int64_t outputs, int64_t inputs,
                      const std::function<RowOrder(const Settings&)>& order_in) {
  const RowOrder order = order_in(settings);
  Linear layer{matrix(prefix + ".weight", outputs, inputs, order)};
  if (has(prefix + ".bias")) layer.bias = vector(prefix + ".bias", outputs, order);
  if (choices.adapter != nullptr)
    layer.adapter = low_rank(prefix, outputs, inputs, order_in(Settings(choices.adapter->config)));
  return layer;
}

std::optional<LowRank> Loader::low_rank(const std::string& prefix, int64_t outputs, int64_t inputs, RowOrder order) {
  if (choices.adapter == nullptr) return std::nullopt;
  const auto& tensors = choices.adapter->tensors;
  const auto down = tensors.find(prefix + ".lora_A.weight"), up = tensors.find(prefix + ".lora_B.weight");
  if (down == tensors.end() || up == tensors.end()) return std::nullopt;
  const int64_t rank = down->second.shape.empty() ? 0 : down->second.row_major_shape()[0];
  if (down->second.row_major_shape() != Shape{rank, inputs} || up->second.shape != Shape{outputs, rank}) {
    fail("the adapter is for another model: it has the shapes {} and {} for {}, which is [{}, {}]", down->second.shape,
         up->second.shape, prefix, outputs, inputs);
  }
  adapted_.insert({down->first, up->first});
  const Settings own(choices.adapter->config);
  const double divisor = own.flag("use_rslora", false) ? std::sqrt(rank) : static_cast<double>(rank);
  return LowRank{add_matrix(upload_, down->second, nullptr, {}),
                 add_matrix(upload_, up->second, nullptr, std::move(order)),
                 choices.adapter_scale * own.number("lora_alpha", divisor) / divisor};
}

LayerNorm Loader::layer_norm(const std::string& prefix, int64_t width, double epsilon) const {
  return {vector(prefix + ".weight", width), vector(prefix + ".bias", width), epsilon};
}

Linear Loader::output_head(const Weights& embedding, bool tied_by_default) {
  if (settings.flag("tie_word_embeddings", tied_by_default) && !formats::has_own_head(checkpoint_))
    return {embedding, std::nullopt, low_rank("lm_head", embedding.rows(), embedding.columns(), {})};
  return linear("lm_head", embedding.rows(), embedding.columns());
}

void Loader::finish() {
  if (choices.adapter != nullptr) {
    for (const auto& [name, tensor] : choices.adapter->tensors) {
      if (!adapted_.contains(name))
        fail("the adapter's tensor {} is no half of a pair for a linear layer of this model", name);
    }
  }
  upload_.finish();
}

}  // namespace weft::nn
