#include "nn/loader.h"

#include <fmt/ranges.h>
#include <weft/device.h>

#include <cstring>

#include "base/encoding.h"
#include "base/fail.h"
#include "formats/checkpoint.h"

namespace weft::nn {
namespace {

using formats::StoredTensor;

const StoredTensor& find(const formats::Checkpoint& checkpoint, const std::string& name, Shape shape) {
  const auto found = checkpoint.tensors.find(name);
  if (found == checkpoint.tensors.end()) fail("the model lacks the tensor {}", name);
  if (found->second.transposed) std::ranges::reverse(shape);
  if (found->second.shape != shape) {
    fail("the tensor {} has the shape {}, where the model's settings imply {}", name, found->second.shape, shape);
  }
  return found->second;
}

/// Rows that are no whole number of the wanted blocks get a finer format with small blocks, or else stay as they are.
const WeightFormat& format_for(const WeightFormat& stored, int64_t columns, const WeightFormat* wanted) {
  if (wanted == nullptr || stored.quantized()) return stored;
  if (columns % wanted->block_weights == 0) return *wanted;
  const WeightFormat& finer = weight_format(wanted->name == "q4_k" ? "q5_0" : wanted->name == "q5_k" ? "q5_1" : "q8_0");
  return columns % finer.block_weights == 0 ? finer : stored;
}

std::span<const std::byte> stored_row(const StoredTensor& tensor, int64_t row, std::vector<std::byte>& scratch) {
  const int64_t bytes = tensor.format->block_bytes;
  if (!tensor.transposed) {
    const int64_t row_bytes = tensor.shape[1] / tensor.format->block_weights * bytes;
    return tensor.bytes.subspan(row * row_bytes, row_bytes);
  }
  scratch.resize(tensor.shape[0] * bytes);
  for (int64_t i = 0; i < tensor.shape[0]; ++i)
    std::memcpy(&scratch[i * bytes], &tensor.bytes[(i * tensor.shape[1] + row) * bytes], bytes);
  return scratch;
}

}  // namespace

Loader::Loader(const formats::Checkpoint& checkpoint, const WeightFormat* quantize)
    : settings(checkpoint.config), checkpoint_(checkpoint), quantize_(quantize) {
  uint64_t needed = 0;
  for (const auto& [name, tensor] : checkpoint.tensors) {
    if (tensor.shape.size() != 2) continue;
    const WeightFormat& format = format_for(*tensor.format, tensor.shape[tensor.transposed ? 0 : 1], quantize);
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
  const StoredTensor& tensor = find(checkpoint_, name, {size});
  if (tensor.format->quantized())
    fail("the tensor {} is {}, and only matrices may be quantised", name, tensor.format->name);
  std::vector<float> values(size);
  widen(*tensor.format, tensor.bytes, values);
  return values;
}

Array Loader::vector(const std::string& name, int64_t size, const RowOrder& order) const {
  const std::vector<float> values = floats(name, size);
  std::vector<float> ordered;
  for (const int64_t index : order) ordered.push_back(values[index]);
  return Array(order.empty() ? values : ordered);
}

Weights Loader::matrix(const std::string& name, int64_t rows, int64_t columns, RowOrder order) {
  const StoredTensor& tensor = find(checkpoint_, name, {rows, columns});
  const WeightFormat& format = format_for(*tensor.format, columns, quantize_);
  if (!order.empty()) rows = std::ssize(order);
  return upload_.add(
      format, rows, columns,
      [&tensor, &format, columns, order = std::move(order)](int64_t row, std::vector<std::byte>& scratch) {
        const std::span<const std::byte> stored = stored_row(tensor, order.empty() ? row : order[row], scratch);
        if (&format == tensor.format) return stored;
        thread_local std::vector<float> values;
        values.resize(columns);
        widen(*tensor.format, stored, values);
        scratch.resize(columns / format.block_weights * format.block_bytes);
        encode(format, values, scratch);
        return std::span<const std::byte>(scratch);
      });
}

Linear Loader::linear(const std::string& prefix, int64_t outputs, int64_t inputs, const RowOrder& order) {
  Linear layer{matrix(prefix + ".weight", outputs, inputs, order)};
  if (has(prefix + ".bias")) layer.bias = vector(prefix + ".bias", outputs, order);
  return layer;
}

Linear Loader::output_head(const Weights& embedding, bool tied_by_default) {
  if (settings.flag("tie_word_embeddings", tied_by_default) && !has("lm_head.weight")) return {embedding};
  return linear("lm_head", embedding.rows(), embedding.columns());
}

}  // namespace weft::nn
