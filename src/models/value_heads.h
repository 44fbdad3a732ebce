// Qwen3.5's linear attention has several value heads for each key head. Folders keep those of a key head together,
// and GGUF ("value_heads_tiled") deals them out in turn.
#pragma once

#include "base/fail.h"
#include "nn/loader.h"

namespace weft::models {

struct ValueHeads {
  int64_t count, size, key_heads, key_size;
  bool tiled;

  ValueHeads(const nn::Settings& settings, bool tiled)
      : count(settings.size("linear_num_value_heads")),
        size(settings.size("linear_value_head_dim")),
        key_heads(settings.size("linear_num_key_heads")),
        key_size(settings.size("linear_key_head_dim")),
        tiled(tiled) {
    if (count % key_heads != 0 || count > 1024 || size > 1024 || key_size > 1024)
      fail("the model cannot have {} value heads of size {} over {} key heads of size {}", count, size, key_heads,
           key_size);
  }

  /// Of the queries and the keys together.
  [[nodiscard]] int64_t keys_width() const { return 2 * key_heads * key_size; }

  /// Where a file with these settings has each of these heads' rows. They come after `first` others.
  [[nodiscard]] nn::RowOrder order(const nn::Settings& file, int64_t rows_each, int64_t first = 0) const {
    nn::RowOrder rows = nn::row_range(0, first + count * rows_each);
    if (file.flag("value_heads_tiled", false) == tiled) return rows;
    const int64_t inner = tiled ? key_heads : count / key_heads;
    for (int64_t row = 0; row < count * rows_each; ++row) {
      const int64_t head = row / rows_each;
      rows[first + row] += (head % inner * (count / inner) + head / inner - head) * rows_each;
    }
    return rows;
  }

  /// Heads [rows, count, size] in the other kind of file's order, as [rows, count * size].
  [[nodiscard]] Array in_other_order(const Array& x) const {
    const int64_t inner = tiled ? key_heads : count / key_heads;
    return nn::merge_heads(permute_dims(reshape(x, {x.shape(0), -1, inner, size}), {0, 2, 1, 3}));
  }

  /// Gives each value head its key head's part of x [rows, key_heads * key_size].
  [[nodiscard]] Array spread(const Array& x) const {
    const int64_t rows = x.shape(0), each = count / key_heads;
    const Array spread =
        tiled ? broadcast_to(reshape(x, {rows, 1, key_heads, key_size}), {rows, each, key_heads, key_size})
              : broadcast_to(reshape(x, {rows, key_heads, 1, key_size}), {rows, key_heads, each, key_size});
    return reshape(spread, {rows, count, key_size});
  }
};

}  // namespace weft::models
