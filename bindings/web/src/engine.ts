// One instance of the C++ engine, with a GPU device of its own. native/calls.h has the other side.
import instantiate, { type Wasm, wasmUrl } from "../wasm/engine.js";
import type { DeviceInfo, DeviceOptions } from "./device-types.ts";
import { type Device, infoOf, openDevice } from "./device.ts";
import { DeviceError, ShapeError, WeftError } from "./errors.ts";
import { GpuHost, type Replay } from "./gpu-host.ts";
import { encode, stringAt } from "./memory.ts";
import { node } from "./sources/node.ts";
import { TextHost } from "./text/text-host.ts";

const ERRORS = { DeviceError, ShapeError, WeftError };

interface Outcome {
  value?: unknown;
  notYet?: true;
  error?: keyof typeof ERRORS;
  message?: string;
}

/** The result of a call that must wait for something, and then be made again. */
export const NOT_YET = Symbol();

let compiled: Promise<WebAssembly.Module> | undefined;

async function compile(): Promise<WebAssembly.Module> {
  try {
    if (node && wasmUrl.protocol === "file:") return await WebAssembly.compile(await node.fs.readFile(wasmUrl));
    const response = await fetch(wasmUrl);
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    return await WebAssembly.compile(await response.arrayBuffer());
  } catch (cause) {
    compiled = undefined;
    throw new WeftError(`cannot load the engine from ${wasmUrl.href}: ${(cause as Error).message}`, { cause });
  }
}

function jsonValue(_key: string, value: unknown): unknown {
  if (typeof value === "string") return value.toWellFormed();
  if (Object.is(value, -0)) return { float: "-0" };
  return typeof value === "number" && !Number.isFinite(value) ? { float: String(value) } : value;
}

export class Engine {
  readonly device: DeviceInfo;
  readonly gpu: GpuHost;
  #bytesOut = new ArrayBuffer(0);
  /** Until the device is gone. */
  #wasm?: Wasm;
  #outcome: Outcome = {};

  static async start(options: DeviceOptions): Promise<Engine> {
    const opened = await openDevice(options);
    try {
      const module = await (compiled ??= compile());
      const wasm = await new Promise<Wasm>((resolve, reject) => {
        instantiate({
          instantiateWasm: (imports, done) => void WebAssembly.instantiate(module, imports).then(done, reject),
        }).then(resolve, reject);
      });
      const engine = new Engine(opened, wasm);
      engine.call("openDevice", opened.capabilities);
      await engine.gpu.settle();
      return engine;
    } catch (error) {
      opened.device.destroy();
      throw error;
    }
  }

  private constructor(opened: Device, wasm: Wasm) {
    this.device = infoOf(opened.capabilities);
    this.#wasm = wasm;
    this.gpu = wasm.gpu = new GpuHost(opened, {
      memory: () => this.#open(),
      flush: () => this.call("flush"),
      closed: () => (this.#wasm = undefined),
    });
    wasm.text = new TextHost(wasm);
    // No closure here may name `wasm`, or they would all keep its memory.
    wasm.answer = (text, size, bytes, count) => {
      this.#outcome = JSON.parse(stringAt(this.#open(), text, size)) as Outcome;
      if (count > 0) this.#bytesOut = this.#open().HEAPU8.buffer.slice(bytes, bytes + count);
    };
  }

  get memoryBytes(): number {
    return this.#wasm?.HEAPU8.length ?? 0;
  }

  /** For a call that never waits. */
  call<T = void>(name: string, argument: unknown = null, bytes?: Uint8Array): T {
    const result = this.attempt<T>(name, argument, bytes);
    if (result === NOT_YET) throw new WeftError(`${name} cannot wait for the GPU here`);
    return result;
  }

  attempt<T>(name: string, argument: unknown = null, bytes: Uint8Array = new Uint8Array()): T | typeof NOT_YET {
    const wasm = this.#open();
    const request = encode(`${JSON.stringify([name, argument], jsonValue)}\0`);
    const address = wasm._malloc(bytes.length + request.length);
    if (address === 0) throw new WeftError("the page is out of memory");
    wasm.HEAPU8.set(bytes, address);
    wasm.HEAPU8.set(request, address + bytes.length);
    this.gpu.stalled = false;
    try {
      wasm._weft_call(address + bytes.length, address, bytes.length);
    } catch (cause) {
      // Nothing was cleaned up, so it cannot go on.
      this.gpu.close(new WeftError(`the engine crashed: ${String(cause)}`, { cause }));
    }
    this.#open()._free(address);
    const { value, notYet, error, message } = this.#outcome;
    if (error) throw new ERRORS[error](message);
    return notYet ? NOT_YET : (value as T);
  }

  /** For a call that waits for the GPU, and has no effect but its result. `finish` runs before any other call. */
  async waitFor<T, Result>(name: string, argument: () => unknown, finish: (value: T) => Result): Promise<Result> {
    const reads: Replay["reads"] = [];
    for (;;) {
      this.gpu.replay = { reads, next: 0 };
      try {
        const value = this.attempt<T>(name, argument());
        if (value !== NOT_YET) return finish(value);
      } finally {
        this.gpu.replay = undefined;
      }
      do await this.gpu.changed();
      while (!this.gpu.failure && reads.some((read) => !read.bytes));
    }
  }

  /** The bulk data that came with the latest result. */
  takeBytes(): ArrayBuffer {
    const bytes = this.#bytesOut;
    this.#bytesOut = new ArrayBuffer(0);
    return bytes;
  }

  /** Copies bytes to an address that a call has given. */
  fill(address: number, bytes: Uint8Array): void {
    this.#open().HEAPU8.set(bytes, address);
  }

  #open(): Wasm {
    if (!this.#wasm) throw this.gpu.failure!;
    return this.#wasm;
  }
}
