/** Any failure but an abort, which rejects with the signal's reason. The message is one line that names the cause. */
export class WeftError extends Error {
  override name = "WeftError";
}

/** Arguments whose shapes, axes, types or indices do not fit the operation. */
export class ShapeError extends WeftError {
  override name = "ShapeError";
}

/** WebGPU is missing, or the GPU is lost or out of memory. What was on it is gone, and can be loaded again. */
export class DeviceError extends WeftError {
  override name = "DeviceError";
}
