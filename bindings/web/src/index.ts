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
export type * from "./device-types.ts";
export { DeviceError, ShapeError, WeftError } from "./errors.ts";
export type * from "./model-types.ts";
export type { Progress, Source } from "./sources/source.ts";
