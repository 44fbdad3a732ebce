// Lazy arrays. An operation records a node in a graph; nothing runs until a value is needed, and then the whole
// expression is compiled into as few kernels as it allows.
#pragma once

#include <weft/dtype.h>

#include <concepts>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace weft {

namespace graph {
struct Node;
}

template <class T>
concept Element = std::same_as<T, float> || std::same_as<T, int32_t> || std::same_as<T, uint32_t>;

template <Element T>
inline constexpr DType kDTypeOf = std::same_as<T, float> ? DType::kFloat32
                                  : std::is_signed_v<T>  ? DType::kInt32
                                                         : DType::kUint32;

/// A cheap handle. Copies refer to the same value.
class Array {
 public:
  explicit Array(std::shared_ptr<graph::Node> node) : node_(std::move(node)) {}

  /// Uploads elements in row-major order. Throws ShapeError unless they fill the shape.
  Array(std::span<const std::byte> bytes, DType dtype, Shape shape);
  template <Element T>
  Array(const std::vector<T>& values, Shape shape)
      : Array(std::as_bytes(std::span(values)), kDTypeOf<T>, std::move(shape)) {}
  template <Element T>
  explicit Array(const std::vector<T>& values) : Array(values, {std::ssize(values)}) {}

  [[nodiscard]] const Shape& shape() const;
  /// The size of an axis. Negative axes count from the end.
  [[nodiscard]] int64_t shape(int axis) const;
  [[nodiscard]] int64_t size() const;
  [[nodiscard]] DType dtype() const;

  /// Computes the elements, converted to T, and waits for them.
  template <Element T>
  [[nodiscard]] std::vector<T> to_vector() const {
    std::vector<T> values(size());
    read(kDTypeOf<T>, std::as_writable_bytes(std::span(values)));
    return values;
  }

  [[nodiscard]] const std::shared_ptr<graph::Node>& node() const { return node_; }

 private:
  void read(DType dtype, std::span<std::byte> bytes) const;

  std::shared_ptr<graph::Node> node_;
};

/// Submits the work that these arrays need, without waiting for it. They then keep their values on the GPU.
void eval(std::span<const Array> arrays);

}  // namespace weft
