// Repacks matrices into the GPU's layout, and uploads them, on all cores.
#pragma once

#include <weft/weights.h>

#include <functional>

#include "graph/node.h"

namespace weft::array {

struct PackedMatrix {
  /// As many rows as one binding holds. Rows are padded to a whole tile, and columns to a whole unit.
  struct Part {
    graph::NodePtr words;
    graph::Packing packing;
  };
  int64_t rows, columns;
  std::vector<Part> parts;  ///< Of experts, each has the same rows of every one.
};

/// The tiles of each expert in a part, but for the last. Throws ShapeError unless the rows are whole blocks.
[[nodiscard]] int64_t part_tiles(const WeightFormat& format, int64_t rows, int64_t columns, int64_t experts);

/// Whether weights up to this magnitude keep their size when they are rounded to f16.
[[nodiscard]] inline bool fits_f16(float largest) { return largest == 0 || (largest > 0x1p-12 && largest < 0x1p15); }

/// Gives a row in GGUF's layout, in `scratch` if need be. Called from several threads.
using RowSource = std::function<std::span<const std::byte>(int64_t row, std::vector<std::byte>& scratch)>;

class WeightUpload {
 public:
  /// The matrix may be used once finish() has returned. The rows of experts are numbered on from one to the next.
  [[nodiscard]] Weights add(const WeightFormat& format, int64_t rows, int64_t columns, RowSource source,
                            int64_t experts = 1);

  void finish();

 private:
  struct Piece {
    std::shared_ptr<PackedMatrix> matrix;
    std::shared_ptr<RowSource> source;
    size_t part;
    int64_t expert;
    int64_t first_row;          // In the matrix.
    int64_t first_tile, tiles;  // In the part.
    float largest = 0;          // Magnitude, of formats that can pass f16's range.
  };

  void allocate();
  static void send(Piece& piece);
  static void note_ranges(std::span<const Piece> pieces);

  std::vector<Array> unallocated_;
  std::vector<Piece> pieces_;
};

}  // namespace weft::array
