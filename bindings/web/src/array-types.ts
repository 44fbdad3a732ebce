import type { DeviceInfo } from "./device-types.ts";

/** What holds each type's elements on the host. 16-bit floats are widened, and `bool` is 0 or 1. */
export interface HostArrays {
  bool: Uint8Array;
  uint8: Uint8Array;
  int8: Int8Array;
  uint16: Uint16Array;
  int16: Int16Array;
  uint32: Uint32Array;
  int32: Int32Array;
  uint64: BigUint64Array;
  int64: BigInt64Array;
  bfloat16: Float32Array;
  float16: Float32Array;
  float32: Float32Array;
}
export type DType = keyof HostArrays;
export type HostArray = HostArrays[DType];
export type Shape = readonly number[];
export type Nested = number | boolean | bigint | readonly Nested[];

/** A lazy array whose value never changes. It is freed once it is unreachable, or by dispose(). */
export interface Tensor {
  readonly shape: Shape;
  readonly dtype: DType;
  readonly size: number;
  /** Computes the elements, in row-major order. */
  read(): Promise<HostArray>;
  read<T extends DType>(dtype: T): Promise<HostArrays[T]>;
  /** The same as nested lists. */
  toList(): Promise<Nested>;
  dispose(): void;
}

/** A matrix that stays in its weight format on the GPU. */
export interface Weights {
  readonly shape: Shape;
  dispose(): void;
}

/** A number takes the type of the array beside it, unless it has a fraction and that is of integers. */
export type Operand = Tensor | number | boolean;

/** The default is all axes, which the result then lacks. */
export interface AxesOptions {
  axis?: number | readonly number[];
  keepdims?: boolean;
}

export type Activation = "squared_relu" | "tanh" | "stable_exp" | "opposite_exp" | "softplus" | "sigmoid" | "silu";

export interface KernelOptions {
  defines?: Record<string, string | number>;
  /** The text for each name that `#include "name"` may use. */
  includes?: Record<string, string>;
}

/** Runs on outputs that start as zeros. Rejects, with the source's own line, if the shader does not compile. */
export type Kernel = (
  inputs: readonly Tensor[],
  outputs: readonly { shape: Shape; dtype?: DType }[],
  workgroups: number,
) => Promise<Tensor[]>;

export interface KernelText {
  name: string;
  workgroups: number;
  wgsl: string;
}

/** Seeded draws, with the same bits on every device. */
export interface Random {
  uniform(shape: Shape, dtype?: DType): Tensor;
  normal(shape: Shape, dtype?: DType): Tensor;
  integers(low: number, high: number, shape: Shape, dtype?: DType): Tensor;
}

// prettier-ignore
export const unaryNames = [
  "negative", "abs", "sign", "square", "reciprocal", "floor", "ceil", "trunc", "round", "sqrt", "rsqrt", "exp", "expm1",
  "log", "log1p", "log2", "log10", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh",
  "acosh", "atanh", "isnan", "isinf", "isfinite", "signbit", "logicalNot", "bitwiseInvert", "matrixTranspose",
] as const;

// prettier-ignore
export const binaryNames = [
  "add", "subtract", "multiply", "divide", "floorDivide", "remainder", "pow", "maximum", "minimum", "copysign",
  "nextafter", "hypot", "logaddexp", "atan2", "equal", "notEqual", "less", "lessEqual", "greater", "greaterEqual",
  "logicalAnd", "logicalOr", "logicalXor", "bitwiseAnd", "bitwiseOr", "bitwiseXor", "bitwiseLeftShift",
  "bitwiseRightShift",
] as const;

// prettier-ignore
export const reductionNames = [
  "sum", "prod", "mean", "all", "any", "countNonzero", "max", "min", "argmax", "argmin", "flip", "squeeze",
] as const;

type Families = Record<(typeof unaryNames)[number], (x: Tensor) => Tensor> &
  Record<(typeof binaryNames)[number], (a: Operand, b: Operand) => Tensor> &
  Record<(typeof reductionNames)[number], (x: Tensor, options?: AxesOptions) => Tensor>;

/**
 * Array functions on one GPU, named as in the Array API standard. They need no `this`. Those that give a promise wait
 * for the GPU; the rest only record work.
 */
export interface Arrays extends Families {
  readonly device: DeviceInfo;

  /** The type defaults to a typed array's own, to `bool` for booleans, and otherwise to `float32`. */
  array: (values: HostArray | Float64Array | Nested, options?: { shape?: Shape; dtype?: DType }) => Tensor;
  full: (shape: Shape, value: number | boolean, dtype?: DType) => Tensor;
  zeros: (shape: Shape, dtype?: DType) => Tensor;
  ones: (shape: Shape, dtype?: DType) => Tensor;
  /** With one argument, from 0 up to it. */
  arange: (start: number, stop?: number, step?: number, dtype?: DType) => Tensor;
  linspace: (start: number, stop: number, count: number, dtype?: DType) => Tensor;
  eye: (rows: number, columns?: number, diagonal?: number, dtype?: DType) => Tensor;
  tril: (x: Tensor, diagonal?: number) => Tensor;
  triu: (x: Tensor, diagonal?: number) => Tensor;
  random: (seed: number) => Random;

  astype: (x: Tensor, dtype: DType) => Tensor;
  where: (condition: Tensor, ifTrue: Operand, ifFalse: Operand) => Tensor;
  clip: (x: Tensor, low?: Operand, high?: Operand) => Tensor;

  reshape: (x: Tensor, shape: Shape) => Tensor;
  broadcastTo: (x: Tensor, shape: Shape) => Tensor;
  permuteDims: (x: Tensor, axes: readonly number[]) => Tensor;
  expandDims: (x: Tensor, axis: number) => Tensor;
  /** As `start:stop:step` in NumPy, along one axis. */
  slice: (x: Tensor, axis: number, start?: number, stop?: number, step?: number) => Tensor;
  roll: (x: Tensor, shift: number, axis: number) => Tensor;
  concat: (arrays: readonly Tensor[], axis?: number) => Tensor;
  stack: (arrays: readonly Tensor[], axis?: number) => Tensor;
  tile: (x: Tensor, repetitions: Shape) => Tensor;
  repeat: (x: Tensor, repeats: number, axis: number) => Tensor;
  /** An index out of range takes the nearest entry. Of weights it takes rows. */
  take: (x: Tensor | Weights, indices: Tensor, axis?: number) => Tensor;
  takeAlongAxis: (x: Tensor, indices: Tensor, axis?: number) => Tensor;
  nonzero: (x: Tensor) => Promise<Tensor[]>;

  variance: (x: Tensor, options?: AxesOptions & { correction?: number }) => Tensor;
  std: (x: Tensor, options?: AxesOptions & { correction?: number }) => Tensor;
  softmax: (x: Tensor, axis?: number) => Tensor;
  cumulativeSum: (x: Tensor, axis?: number) => Tensor;
  cumulativeProd: (x: Tensor, axis?: number) => Tensor;
  sort: (x: Tensor, axis?: number, descending?: boolean) => Tensor;
  argsort: (x: Tensor, axis?: number, descending?: boolean) => Tensor;
  topk: (x: Tensor, k: number, axis?: number) => [values: Tensor, indices: Tensor];

  matmul: (a: Tensor, b: Tensor) => Tensor;
  einsum: (subscripts: string, ...operands: Tensor[]) => Tensor;
  kron: (a: Tensor, b: Tensor) => Tensor;

  /** `format` is such as `nf4` or `q4_k`. */
  quantize: (matrix: Tensor, format: string) => Promise<Weights>;
  dequantize: (weights: Weights) => Tensor;
  /** `x` times the transpose of the weights. */
  quantizedMatmul: (x: Tensor, weights: Weights, activation?: Activation) => Tensor;

  /** A shader whose `main` binds the inputs as `var<storage, read>`, then the outputs as `read_write`, in group 0. */
  kernel: (wgsl: string, options?: KernelOptions) => Kernel;
  /** The kernels that computing these arrays takes, in order. Runs nothing. */
  explain: (...arrays: Tensor[]) => KernelText[];
  /** Submits the work that these arrays need. They then keep their values on the GPU. */
  evaluate: (...arrays: Tensor[]) => void;
  /** Waits for all the work that has been submitted. */
  synchronize: () => Promise<void>;
  /** Frees every array. */
  dispose: () => void;
}
