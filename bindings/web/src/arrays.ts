// Gives native/array_calls.cpp's functions their options and defaults.
import {
  type Arrays,
  type AxesOptions,
  binaryNames,
  type DType,
  type HostArray,
  type HostArrays,
  type Nested,
  reductionNames,
  type Shape,
  type Tensor,
  unaryNames,
  type Weights,
} from "./array-types.ts";
import type { DeviceOptions } from "./device-types.ts";
import { Engine } from "./engine.ts";
import { WeftError } from "./errors.ts";
import { fromHost, HOST_ARRAYS, isNarrowFloat, nest } from "./host-arrays.ts";

interface Description {
  handle: number;
  shape?: number[];
  dtype?: DType;
}

function release([engine, handle]: [Engine, number]): void {
  if (!engine.gpu.failure) engine.call("release", [handle]);
}

const unreachable = new FinalizationRegistry(release);

/** An object of the engine's. */
class Handle {
  readonly #engine: Engine;
  readonly #handle: number;
  #disposed = false;

  constructor(engine: Engine, { handle }: Description) {
    this.#engine = engine;
    this.#handle = handle;
    unreachable.register(this, [engine, handle], this);
  }

  /** Puts references in place of the handles among a call's arguments. */
  static pass(engine: Engine, value: unknown): unknown {
    if (Array.isArray(value)) return value.map((item) => Handle.pass(engine, item));
    if (!(value instanceof Handle)) return value;
    if (value.#disposed) throw new WeftError("the array has been disposed");
    if (value.#engine !== engine) throw new WeftError("the array comes from another call of arrays()");
    return { handle: value.#handle };
  }

  dispose(): void {
    this.#disposed = true;
    if (unreachable.unregister(this)) release([this.#engine, this.#handle]);
  }
}

class GpuWeights extends Handle implements Weights {
  readonly shape: Shape;

  constructor(engine: Engine, description: Description) {
    super(engine, description);
    this.shape = description.shape!;
  }
}

class GpuTensor extends Handle implements Tensor {
  readonly shape: Shape;
  readonly dtype: DType;
  readonly size: number;
  readonly #engine: Engine;

  constructor(engine: Engine, description: Description) {
    super(engine, description);
    this.#engine = engine;
    this.shape = description.shape!;
    this.dtype = description.dtype!;
    this.size = this.shape.reduce((a, b) => a * b, 1);
  }

  async read<T extends DType>(dtype = this.dtype as T): Promise<HostArrays[T]> {
    const engine = this.#engine;
    const convert = (x: Tensor, to: DType) => call<Tensor>(engine, "astype", x, to);
    const converted = convert(this, dtype);
    const wide = convert(converted, isNarrowFloat(dtype) ? "float32" : dtype);
    converted.dispose();
    try {
      const bytes = await engine.waitFor(
        "read",
        () => Handle.pass(engine, [wide]),
        () => engine.takeBytes(),
      );
      return new HOST_ARRAYS[dtype](bytes) as HostArrays[T];
    } finally {
      wide.dispose();
    }
  }

  async toList(): Promise<Nested> {
    const values: HostArray = await this.read();
    return nest(this.dtype === "bool" ? Array.from(values as Uint8Array, Boolean) : values, this.shape);
  }
}

function wrap(engine: Engine, result: unknown): unknown {
  if (Array.isArray(result)) return result.map((item) => wrap(engine, item));
  const description = result as Description | null;
  if (description?.handle === undefined) return result;
  return new (description.dtype ? GpuTensor : description.shape ? GpuWeights : Handle)(engine, description);
}

function call<T>(engine: Engine, name: string, ...list: unknown[]): T {
  return wrap(engine, engine.call(name, Handle.pass(engine, list))) as T;
}

function axes({ axis, keepdims = false }: AxesOptions = {}): unknown {
  return [typeof axis === "number" ? [axis] : axis, keepdims];
}

/** Opens the GPU for arrays. */
export async function arrays(options: DeviceOptions = {}): Promise<Arrays> {
  const engine = await Engine.start(options);
  const now = <T = Tensor>(name: string, ...list: unknown[]) => call<T>(engine, name, ...list);
  const later = <T>(name: string, ...list: unknown[]) =>
    engine.waitFor(
      name,
      () => Handle.pass(engine, list),
      (result) => wrap(engine, result) as T,
    );
  const plain = <const Names extends readonly string[]>(names: Names) =>
    Object.fromEntries(names.map((name) => [name, (...list: unknown[]) => now(name, ...list)])) as Record<
      Names[number],
      (...list: unknown[]) => Tensor
    >;

  return {
    device: engine.device,
    ...plain([...unaryNames, ...binaryNames]),
    ...plain(["astype", "where", "clip", "reshape", "broadcastTo", "permuteDims", "expandDims", "roll", "tile"]),
    ...plain(["repeat", "matmul", "kron", "dequantize"]),
    ...(Object.fromEntries(
      reductionNames.map((name) => [name, (x: Tensor, along?: AxesOptions) => now(name, x, axes(along))]),
    ) as Pick<Arrays, (typeof reductionNames)[number]>),

    array(values, wanted = {}) {
      const { bytes, shape, dtype, finalType } = fromHost(values, wanted);
      const uploaded = wrap(engine, engine.call("upload", [dtype, shape], bytes)) as Tensor;
      return finalType === dtype ? uploaded : now("astype", uploaded, finalType);
    },
    full: (shape, value, dtype = typeof value === "boolean" ? "bool" : "float32") => now("full", shape, value, dtype),
    zeros: (shape, dtype = "float32") => now("full", shape, 0, dtype),
    ones: (shape, dtype = "float32") => now("full", shape, 1, dtype),
    arange(start, stop, step = 1, dtype) {
      const bounds = stop === undefined ? [0, start, step] : [start, stop, step];
      return now("arange", ...bounds, dtype ?? (bounds.every(Number.isInteger) ? "int32" : "float32"));
    },
    linspace: (start, stop, count, dtype = "float32") => now("linspace", start, stop, count, dtype, true),
    eye: (rows, columns = rows, diagonal = 0, dtype = "float32") => now("eye", rows, columns, diagonal, dtype),
    tril: (x, diagonal = 0) => now("tril", x, diagonal),
    triu: (x, diagonal = 0) => now("triu", x, diagonal),
    random(seed) {
      const generator = now<Handle>("newGenerator", seed);
      return {
        uniform: (shape, dtype = "float32") => now("uniform", generator, shape, dtype),
        normal: (shape, dtype = "float32") => now("normal", generator, shape, dtype),
        integers: (low, high, shape, dtype = "int32") => now("integers", generator, low, high, shape, dtype),
      };
    },

    slice: (x, axis, start, stop, step = 1) => now("slice", x, axis, start, stop, step),
    concat: (list, axis = 0) => now("concat", list, axis),
    stack: (list, axis = 0) => now("stack", list, axis),
    take: (x, indices, axis = 0) =>
      x instanceof GpuWeights ? now("takeRows", x, indices) : now("take", x, indices, axis),
    takeAlongAxis: (x, indices, axis = -1) => now("takeAlongAxis", x, indices, axis),
    nonzero: (x) => later("nonzero", x),

    variance: (x, along) => now("variance", x, axes(along), along?.correction ?? 0),
    std: (x, along) => now("std", x, axes(along), along?.correction ?? 0),
    softmax: (x, axis = -1) => now("softmax", x, axes({ axis, keepdims: true })),
    cumulativeSum: (x, axis = -1) => now("cumulativeSum", x, axis, false),
    cumulativeProd: (x, axis = -1) => now("cumulativeProd", x, axis, false),
    sort: (x, axis = -1, descending = false) => now("sort", x, axis, descending),
    argsort: (x, axis = -1, descending = false) => now("argsort", x, axis, descending),
    topk: (x, k, axis = -1) => now("topk", x, k, axis),
    einsum: (subscripts, ...operands) => now("einsum", subscripts, operands),

    quantize: (matrix, format) => later("quantize", matrix, format),
    quantizedMatmul: (x, weights, activation) => now("quantizedMatmul", x, weights, activation ?? "none"),

    kernel(wgsl, { defines = {}, includes = {} } = {}) {
      const texts = Object.fromEntries(Object.entries(defines).map(([name, value]) => [name, String(value)]));
      const kernel = now<Handle>("newKernel", wgsl, texts, includes);
      return (inputs, outputs, workgroups) => {
        const dtypes = outputs.map(({ dtype }) => dtype ?? "float32");
        return later(
          "runKernel",
          kernel,
          inputs,
          outputs.map(({ shape }) => shape),
          dtypes,
          workgroups,
        );
      };
    },
    explain: (...list) => now("explain", list),
    evaluate: (...list) => void now("evaluate", list),
    async synchronize() {
      engine.call("flush");
      await engine.gpu.settle();
    },
    dispose: () => engine.gpu.close(new WeftError("the arrays have been disposed")),
  };
}
