// What scripts/web builds from native/ into this folder.

export interface Memory {
  /** Each is replaced when the memory grows. */
  readonly HEAPU8: Uint8Array<ArrayBuffer>;
  readonly HEAPU32: Uint32Array<ArrayBuffer>;
}

export interface Wasm extends Memory {
  _malloc(size: number): number;
  _free(address: number): void;
  _weft_call(request: number, bytes: number, size: number): void;

  /** What the engine calls. */
  gpu: object;
  text: object;
  answer(text: number, size: number, bytes: number, count: number): void;
}

export const wasmUrl: URL;

export default function instantiate(options: {
  instantiateWasm(imports: WebAssembly.Imports, done: (instance: WebAssembly.Instance) => void): void;
}): Promise<Wasm>;
