// The primitive operations. Every array is a node, and its elements are numbered in row-major order.
#pragma once

#include <weft/dtype.h>
#include <weft/weight_format.h>

#include <array>
#include <memory>
#include <span>
#include <variant>

namespace weft::compile {
struct Storage;
}

namespace weft::graph {

struct Node;
using NodePtr = std::shared_ptr<Node>;

/// When a node's elements can be known. A node takes the latest of its inputs'.
enum class Known : uint8_t {
  kNow,
  kAtCall,  ///< They follow from the arguments of a function that is being traced.
  kAtRun,   ///< They follow from an array that changes between runs of a program.
};

/// Elements that are already on the GPU.
struct Source {
  std::shared_ptr<compile::Storage> storage;
  Known known = Known::kNow;
};

/// The same value everywhere, as the bits of the type that holds it in a kernel. A complex one is 0.
struct Constant {
  uint64_t bits;
};

/// Each element is its own number.
struct Iota {};

/// A function of the elements at the same place in inputs of the same shape.
enum class Map : uint8_t {
  kCast,
  kSaturate,  ///< To f16, with what is out of range held at its edge.
  kNegate,
  kAbs,
  kExp,
  kExp2,
  kSqrt,
  kRsqrt,
  kSin,  ///< This and the next are accurate from -π to π.
  kCos,
  kFloor,
  kCeil,
  kTrunc,
  kRound,
  kNot,
  kReal,
  kImag,
  kComplex,
  kAnd,
  kOr,
  kXor,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kMaximum,  ///< This and the next may drop a NaN.
  kMinimum,
  kEqual,
  kLess,
  kWhere,
};

/// A map that kernels/wgsl/math defines, for the type of its first input.
struct Function {
  std::string_view name;
  bool elementary = false;  ///< It is in math/elementary.wgsl.
};

/// Element `[i, j, …]` is the input's element number `offset + i * strides[0] + j * strides[1] + …`.
struct View {
  std::vector<int64_t> strides;
  int64_t offset = 0;
};

/// The inputs, one after another along an axis.
struct Concat {
  size_t axis;
};

/// Inputs: a table and indices into its first axis, which are held within it.
struct Gather {};

/// Inputs: a target, indices into its first axis, and a row for each. Writes in place, and skips indices outside it.
struct Scatter {};

/// Over the last axis, which keeps a size of 1.
enum class Reduce : uint8_t { kSum, kMax, kMin, kProduct };

/// A reduction gives each thread a row of its own, if rows are this short and their elements this far apart.
inline constexpr int64_t kLongestColumn = 128;
inline constexpr int64_t kNarrowestColumns = 8;

/// A template that reads any element of its inputs through load slots, and writes single elements of 4 bytes or more.
/// Its file under kernels/wgsl describes the inputs and the arguments.
struct Routine {
  static constexpr int64_t kThreads = 256;
  std::string_view name;
  int64_t workgroups;
  std::array<int64_t, 4> arguments;  ///< Passed as data.
  int64_t tile = 1;                  ///< Compiled in.
  Reduce combine = Reduce::kSum;
};

/// A matrix of weights in the GPU's layout (kernels/packing.h).
struct Packing {
  const WeightFormat* format;
  int64_t rows;
  int64_t columns;
  bool fits_f16 = true;  ///< Rounding the weights to f16 keeps their size.
  int64_t experts = 1;   ///< Matrices of this shape, one after another.
};

/// Input: packed weights. Gives them as f32 [rows, columns].
struct Decode {
  Packing packing;
};

/// Inputs: x [m, columns] and packed weights. Gives x times their transpose, as f32 [m, rows].
/// With routing, a third input [m, chosen] names the experts that each row of x goes through.
struct Matmul {
  enum class Method : uint8_t { kMatvec, kTiles, kMatrices, kByteTiles };
  enum class Routing : uint8_t {
    kNone,
    kEach,    ///< The result is [m, chosen * rows]: each expert's product.
    kSummed,  ///< x is [m, chosen * columns], a part for each expert, and their products are added.
    /// What the compiler makes of both, for many rows. The third input is the table of wgsl/group_routes.wgsl, and the
    /// result has a row for each route. Neighbouring routes share a row of x, if it has fewer.
    kGrouped,
  };
  Packing packing;
  Routing routing = Routing::kNone;
  Method method = Method::kMatvec;  ///< This and the next are chosen by the compiler.
  int64_t group_rows = 0;
};

/// Inputs: queries [rows, heads, dim]; f16 keys and values [slots, kv_heads, dim]; each row's position [rows]; and page
/// tables [rows or 1, pages]. A row sees the positions up to its own. With one table, positions must not decrease.
struct Attention {
  static constexpr int64_t kPageTokens = 64;
  float scale = 0;     ///< Of the scores. array::attention() turns 0 into 1 / sqrt(dim).
  int64_t window = 0;  ///< See only this many recent keys. 0 is all.
  float softcap = 0;   ///< Scores become softcap * tanh(score / softcap). 0 leaves them.
  /// If false, a sixth input [rows] has each row's first visible position, and "its own" is only its last.
  bool causal = true;
  int64_t expected_keys = 0;  ///< A hint, for the choice of kernel.
  int64_t page_tokens = kPageTokens;
  /// If not 0, a last input [heads, 2 * bias_reach + 1] is added to the scores, by how far the key is after the query.
  /// The query of a row that is not causal is at the row's own number.
  int64_t bias_reach = 0;
  /// Chosen by the compiler. With splits of the keys, the result is [rows, heads, splits, dim + 4]: each split's own
  /// result, then the base-2 logarithm of its weight.
  int64_t splits = 1;
  bool matrices = false, half_result = false;
};

/// Inputs: a target of token ids; logits [rows, vocabulary]; settings [rows, 4] as temperature, top-k, top-p and min-p;
/// seeds [rows]; and places in the target [rows]. Writes a token in place for each row, or -1 if a logit is not finite.
struct Sample {};

/// Input: logits [rows, a multiple of 4]. Gives [rows, chunks, 2]: each chunk's maximum, and the sum of its
/// exponentials over that of the maximum.
struct Summarize {
  int64_t chunk;
};

/// Input: a word for each four logits [rows, a multiple of 4]. Gives [rows, tokens + 2]: the tokens of each row's best
/// quads, as wgsl/shortlist.wgsl describes.
struct Shortlist {
  int64_t quads;
  bool weighed;
};

/// A step of beam search, in place. array/beam_search.h describes the inputs: its state, logits, their summaries, each
/// sentence's step, the rules and the penalties.
struct Advance {
  int64_t chunk;  ///< 0 if the summaries are a Shortlist, and the logits are those of its tokens.
  int64_t hypotheses, positions;
};

/// A linear recurrence along each sequence's rows (array/recurrence.h). Inputs: the states, which it also writes; each
/// row's target slot, then each sequence's source slot; and the value, key and decay. Then the query and perhaps a and
/// b stacked, or the bonus of a weighted mean. The result has the value's shape.
struct Recurrence {
  bool weighted_mean = false;
  bool reads_first = false;
};

using Op = std::variant<Source, Constant, Iota, Map, Function, View, Concat, Gather, Scatter, Reduce, Routine, Decode,
                        Matmul, Attention, Sample, Summarize, Shortlist, Advance, Recurrence>;

[[nodiscard]] int64_t count_of(std::span<const int64_t> shape);

struct Node {
  Op op;
  DType dtype;
  Shape shape;
  std::vector<NodePtr> inputs;
  Known known = Known::kNow;
  int64_t depth = 0;  ///< The longest chain of operations behind it, at most.
  bool computed_before = false;

  Node(Op op, DType dtype, Shape shape, std::vector<NodePtr> inputs);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  /// Frees a chain of any length without recursion.
  ~Node();

  template <class... Ops>
  [[nodiscard]] bool is() const {
    return (std::holds_alternative<Ops>(op) || ...);
  }
  template <class T>
  [[nodiscard]] const T& as() const {
    return std::get<T>(op);
  }
  [[nodiscard]] const Node* input(size_t i) const { return inputs[i].get(); }
  [[nodiscard]] int64_t size() const { return count_of(shape); }
  [[nodiscard]] int64_t bytes() const { return size() * size_of(dtype); }
};

[[nodiscard]] NodePtr make_node(Op op, DType dtype, Shape shape, std::vector<NodePtr> inputs = {});

/// Every node that the outputs need, each after its inputs.
[[nodiscard]] std::vector<NodePtr> topological_order(std::span<const NodePtr> outputs);

}  // namespace weft::graph
