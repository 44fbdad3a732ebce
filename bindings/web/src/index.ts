export type {
  Activation,
  Arrays,
  AxesOptions,
  DType,
  HostArray,
  Kernel,
  KernelOptions,
  KernelText,
  Nested,
  Operand,
  Random,
  Shape,
  Tensor,
  Weights,
} from "./array-types.ts";
export { arrays } from "./arrays.ts";
export type * from "./device-types.ts";
export { deviceInfo } from "./device.ts";
export { DeviceError, ShapeError, WeftError } from "./errors.ts";
export { load } from "./load.ts";
export type * from "./model-types.ts";
export { clearCache } from "./sources/cache.ts";
export type { Progress, Source } from "./sources/source.ts";
