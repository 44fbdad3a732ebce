// Typed arrays and nested lists, to and from an array's bytes.
import type { DType, HostArray, Nested, Shape } from "./array-types.ts";
import { ShapeError } from "./errors.ts";

/** A typed array's own type is the first that it holds. */
export const HOST_ARRAYS = {
  uint8: Uint8Array,
  int8: Int8Array,
  uint16: Uint16Array,
  int16: Int16Array,
  uint32: Uint32Array,
  int32: Int32Array,
  uint64: BigUint64Array,
  int64: BigInt64Array,
  float32: Float32Array,
  bool: Uint8Array,
  float16: Float32Array,
  bfloat16: Float32Array,
};

type Element = number | boolean | bigint;

export const isNarrowFloat = (dtype: DType): boolean => dtype === "float16" || dtype === "bfloat16";

function flatten(values: Nested): { elements: Element[]; shape: number[] } {
  const shape: number[] = [];
  for (let item: unknown = values; Array.isArray(item); item = item[0]) shape.push(item.length);
  const elements: Element[] = [];
  const visit = (item: unknown, axis: number) => {
    if (axis < shape.length) {
      if (!Array.isArray(item) || item.length !== shape[axis]) throw new ShapeError("the lists differ in length");
      for (const inner of item) visit(inner, axis + 1);
    } else if (typeof item === "number" || typeof item === "boolean" || typeof item === "bigint") {
      elements.push(item);
    } else {
      throw new ShapeError(`an element is not a number, but of type ${typeof item}`);
    }
  };
  visit(values, 0);
  return { elements, shape };
}

/** The bytes to upload as `dtype`, which the GPU then converts to `finalType`. */
export function fromHost(values: HostArray | Float64Array | Nested, wanted: { shape?: Shape; dtype?: DType }) {
  const { elements, shape } = ArrayBuffer.isView(values)
    ? { elements: values, shape: [values.length] }
    : flatten(values);
  const own = (Object.keys(HOST_ARRAYS) as DType[]).find((name) => elements instanceof HOST_ARRAYS[name]);
  const kind = typeof elements[0];
  const finalType = wanted.dtype ?? own ?? (kind === "boolean" ? "bool" : kind === "bigint" ? "int64" : "float32");
  if (!Object.hasOwn(HOST_ARRAYS, finalType)) throw new ShapeError(`"${finalType}" is not a type of element`);
  const dtype = own ?? (isNarrowFloat(finalType) ? "float32" : finalType);

  const convert = (x: Element) => (dtype.endsWith("64") ? BigInt(x) : Number(dtype === "bool" ? Boolean(x) : x));
  const Typed = HOST_ARRAYS[dtype] as { from(items: ArrayLike<Element>, map: typeof convert): HostArray };
  const typed = own ? (elements as HostArray) : Typed.from(elements, convert);
  const bytes = new Uint8Array(typed.buffer, typed.byteOffset, typed.byteLength);
  return { bytes, shape: wanted.shape ?? shape, dtype, finalType };
}

export function nest(elements: ArrayLike<Element>, shape: Shape): Nested {
  let next = 0;
  const build = (axis: number): Nested =>
    axis === shape.length ? elements[next++] : Array.from({ length: shape[axis] }, () => build(axis + 1));
  return build(0);
}
