// A weight W is stored as nibbles, the first of two in the high one. Blocks run over the flattened matrix, each with a
// scale in W.absmax. With double quantisation that is a byte: an index into W.nested_quant_map, times its group's
// W.nested_absmax, plus an offset. W.quant_state.bitsandbytes__TYPE holds the sizes, as JSON.
#include "formats/bitsandbytes.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/code_books.h"
#include "base/numbers.h"
#include "formats/file_checks.h"
#include "formats/json_text.h"

namespace weft::formats {
namespace {

using nlohmann::json;
using Tensors = std::map<std::string, StoredTensor>;

constexpr std::string_view kStateMark = ".quant_state.bitsandbytes__";

int64_t positive(const json& value, std::string_view what) {
  if (!value.is_number_integer() || value < 1 || value > INT32_MAX) fail("its {} is not valid", what);
  return value;
}

StoredTensor take_out(Tensors& tensors, const std::string& name) {
  auto node = tensors.extract(name);
  if (!node) fail("the tensor {:?} is missing", name);
  return std::move(node.mapped());
}

FileBytes take_bytes(Tensors& tensors, const std::string& name, int64_t size) {
  const FileBytes bytes = take_out(tensors, name).bytes;
  if (std::cmp_not_equal(bytes.size(), size)) fail("the tensor {:?} has {} bytes, not {}", name, bytes.size(), size);
  return bytes;
}

float float_at(FileBytes floats, int64_t index) {
  float value = 0;
  std::memcpy(&value, floats.view(index * sizeof value, sizeof value).data(), sizeof value);
  return value;
}

class PackedWeight {
 public:
  PackedWeight(Tensors& tensors, const std::string& name, const json& state) {
    const json& shape = member(state, "shape");
    if (!shape.is_array() || shape.size() != 2) fail("it is not a matrix");
    rows_ = positive(shape[0], "shape");
    columns_ = positive(shape[1], "shape");
    block_size_ = positive(member(state, "blocksize"), "blocksize");
    nibbles_ = take_bytes(tensors, name, ceil_div(rows_ * columns_, 2));
    book_ = take_bytes(tensors, name + ".quant_map", sizeof(CodeBook));
    const int64_t blocks = ceil_div(rows_ * columns_, block_size_);
    if (!state.contains("nested_blocksize")) {
      scales_ = take_bytes(tensors, name + ".absmax", 4 * blocks);
      return;
    }
    group_size_ = positive(state["nested_blocksize"], "nested_blocksize");
    if (!member(state, "nested_offset").is_number()) fail("its nested_offset is not valid");
    offset_ = state["nested_offset"];
    scales_ = take_bytes(tensors, name + ".absmax", blocks);
    scale_book_ = take_bytes(tensors, name + ".nested_quant_map", 4 * 256);
    group_scales_ = take_bytes(tensors, name + ".nested_absmax", 4 * ceil_div(blocks, group_size_));
  }

  [[nodiscard]] StoredTensor as_tensor() const {
    const bool whole_blocks = columns_ % kBlock == 0 && block_size_ % kBlock == 0;
    const char* format = !whole_blocks ? "f32" : uses(kNf4Book) ? "nf4" : uses(kFp4Book) ? "fp4" : "f32";
    StoredTensor tensor{.shape = {rows_, columns_}, .format = &weight_format(format), .bytes = nibbles_};
    tensor.read_row =
        std::bind_front(tensor.format->quantized() ? &PackedWeight::copy_row : &PackedWeight::decode_row, *this);
    return tensor;
  }

 private:
  static constexpr int64_t kBlock = 64;

  bool uses(const CodeBook& book) const {
    for (size_t i = 0; i < book.size(); ++i) {
      if (!(std::abs(float_at(book_, i) - book[i]) < 1e-6F)) return false;
    }
    return true;
  }

  float scale_of(int64_t weight) const {
    const int64_t block = weight / block_size_;
    if (group_size_ == 0) return float_at(scales_, block);
    return float_at(scale_book_, std::to_integer<int>(scales_.view(block, 1)[0])) *
               float_at(group_scales_, block / group_size_) +
           offset_;
  }

  void copy_row(int64_t row, std::vector<std::byte>& out) const {
    constexpr int64_t kBlockBytes = sizeof(float) + kBlock / 2;
    out.resize(columns_ / kBlock * kBlockBytes);
    for (int64_t block = 0; block < columns_ / kBlock; ++block) {
      const int64_t first = row * columns_ + block * kBlock;
      const float scale = scale_of(first);
      std::memcpy(&out[block * kBlockBytes], &scale, sizeof scale);
      std::memcpy(&out[block * kBlockBytes + sizeof scale], nibbles_.view(first / 2, kBlock / 2).data(), kBlock / 2);
    }
  }

  void decode_row(int64_t row, std::vector<std::byte>& out) const {
    out.resize(columns_ * sizeof(float));
    for (int64_t column = 0; column < columns_; ++column) {
      const int64_t i = row * columns_ + column;
      const float value =
          float_at(book_, std::to_integer<int>(nibbles_.view(i / 2, 1)[0]) >> (i % 2 ? 0 : 4) & 15) * scale_of(i);
      std::memcpy(&out[column * sizeof value], &value, sizeof value);
    }
  }

  int64_t rows_, columns_, block_size_, group_size_ = 0;
  float offset_ = 0;
  FileBytes nibbles_, book_, scales_, scale_book_, group_scales_;
};

}  // namespace

void unpack_bitsandbytes(Tensors& tensors) {
  std::vector<std::string> states;
  for (const auto& [name, tensor] : tensors) {
    if (name.find(kStateMark) != std::string::npos) states.push_back(name);
  }
  for (const std::string& state : states) {
    const std::string name = state.substr(0, state.find(kStateMark));
    blaming(name, [&] {
      const PackedWeight weight(tensors, name, parse_json(take_out(tensors, state).bytes.text()));
      tensors[name] = weight.as_tensor();
    });
  }
  for (const auto& [name, tensor] : tensors) {
    if (tensor.format == &kRawBytes)
      fail("tensor {:?} has type U8, but is no part of a 4-bit weight of bitsandbytes", name);
  }
}

}  // namespace weft::formats
