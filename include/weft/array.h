// Lazy arrays. An operation records a node in a graph; nothing runs until a value is needed, and then the whole
// expression is compiled into as few kernels as it allows.
#pragma once

#include <weft/dtype.h>

#include <bit>
#include <concepts>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace weft {

namespace graph {
struct Node;
}

/// The C++ types whose vectors become arrays. Other types go in and out as bytes.
template <class T>
concept Element = std::same_as<T, float> || std::same_as<T, double> || (std::integral<T> && !std::same_as<T, bool>);

template <Element T>
inline constexpr DType kDTypeOf = [] {
  if (std::floating_point<T>) return sizeof(T) == 4 ? DType::kFloat32 : DType::kFloat64;
  constexpr DType kUnsigned[] = {DType::kUint8, DType::kUint16, DType::kUint32, DType::kUint64};
  constexpr DType kSigned[] = {DType::kInt8, DType::kInt16, DType::kInt32, DType::kInt64};
  return (std::is_signed_v<T> ? kSigned : kUnsigned)[std::countr_zero(sizeof(T))];
}();

/// A cheap handle to a value that never changes. Threads may share one once it has been through eval().
class Array {
 public:
  explicit Array(std::shared_ptr<graph::Node> node);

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
  [[nodiscard]] int ndim() const { return static_cast<int>(shape().size()); }
  [[nodiscard]] int64_t size() const;
  [[nodiscard]] DType dtype() const;

  /// Computes the elements, converted to T, and waits for them.
  template <Element T>
  [[nodiscard]] std::vector<T> to_vector() const {
    std::vector<T> values(size());
    read(kDTypeOf<T>, std::as_writable_bytes(std::span(values)));
    return values;
  }

  /// The same for any type. Throws ShapeError unless the elements fill the bytes.
  void read(DType dtype, std::span<std::byte> bytes) const;

  [[nodiscard]] const std::shared_ptr<graph::Node>& node() const { return node_; }

 private:
  std::shared_ptr<graph::Node> node_;
};

/// Submits the work that these arrays need, without waiting for it. They then keep their values on the GPU.
void eval(std::span<const Array> arrays);

/// Waits for all the work that has been submitted.
void synchronize();

}  // namespace weft
