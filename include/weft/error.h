// Everything that weft throws.
#pragma once

#include <stdexcept>

namespace weft {

/// Any failure. The message is one line that names the cause.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Arguments whose shapes, axes or types do not fit the operation.
struct ShapeError : Error {
  using Error::Error;
};

/// An element type that the operation does not take.
struct TypeError : ShapeError {
  using ShapeError::ShapeError;
};

/// An index outside its axis.
struct IndexError : ShapeError {
  using ShapeError::ShapeError;
};

/// The GPU is missing, lost or out of memory, or it refused some work.
struct DeviceError : Error {
  using Error::Error;
};

}  // namespace weft
