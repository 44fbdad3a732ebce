// The WebGPU objects behind src/gpu/web, which names each by an address and calls the methods in the second half.
import type { Memory } from "../wasm/engine.js";
import { type Device, PARAMETER_BYTES } from "./device.ts";
import { DeviceError } from "./errors.ts";
import { type Dispatch, GpuQueue, type Pipeline } from "./gpu-queue.ts";
import { encode, stringAt } from "./memory.ts";
import { Pace } from "./pace.ts";

const MAP_READ = 1;
const COPY_SRC = 4;
const COPY_DST = 8;
const UNIFORM = 64;
const STORAGE = 128;
const COMPUTE = 4;

const LARGEST_KEPT_STAGING = 2 ** 16;

interface Read {
  bytes?: Uint8Array;
}

/** The reads of a call that is made again until they have arrived. It gets the same ones each time. */
export interface Replay {
  reads: Read[];
  next: number;
}

interface Owner {
  memory(): Memory;
  /** Has the engine hand over what it has queued. */
  flush(): void;
  closed(): void;
}

export class GpuHost {
  /** Once set, the device is gone. */
  failure?: Error;
  /** Whether the engine has asked for something that is not ready. */
  stalled = false;
  replay?: Replay;
  heldBytes = 0;

  readonly #opened: Device;
  readonly #device: GPUDevice;
  readonly #owner: Owner;
  readonly #queue: GpuQueue;
  readonly #pace = new Pace();
  readonly #objects = new Map<number, unknown>();
  readonly #layouts = new Map<string, [GPUBindGroupLayout, GPUPipelineLayout]>();
  readonly #idleStaging: GPUBuffer[] = [];
  #allocations: Promise<unknown> = Promise.resolve();
  #change = Promise.withResolvers<void>();
  #flushIsDue = false;

  constructor(opened: Device, owner: Owner) {
    this.#opened = opened;
    this.#device = opened.device;
    this.#owner = owner;
    this.#queue = new GpuQueue(opened.device, this.#failWith);
    void this.#device.lost.then(({ message }) => this.#fail(`was lost: ${message || "no reason is given"}`));
    this.#device.addEventListener("uncapturederror", ({ error }) => this.#failWith(error));
    this.#device.pushErrorScope("validation");
  }

  /** Resolves when a read or a shader is ready, the device fails, or notify() is called. */
  changed(): Promise<void> {
    return this.#change.promise;
  }

  readonly notify = (): void => {
    this.#change.resolve();
    this.#change = Promise.withResolvers();
  };

  /** Waits for all the work that has been submitted. Rejects if any has failed. */
  async settle(): Promise<void> {
    let done = false;
    this.#queue.afterSubmission(() => {
      const started = performance.now();
      this.#device.queue.submit([]); // Writes go with it.
      Promise.all([this.#device.queue.onSubmittedWorkDone(), this.#checkWork()]).then(() => {
        this.#pace.noteRoundTrip(performance.now() - started);
        done = true;
        this.notify();
      }, this.#failWith);
    });
    while (!done && !this.failure) await this.changed();
    if (this.failure) throw this.failure;
  }

  /** Frees everything. What is under way fails with this error. */
  close(error: Error): void {
    if (this.failure) return;
    this.failure = error;
    this.heldBytes = 0;
    this.#queue.close();
    this.#objects.clear();
    this.#device.destroy();
    this.#owner.closed();
    this.notify();
  }

  #fail(what: string): void {
    this.close(new DeviceError(`${this.#opened.capabilities.name} ${what.replace(/\s+/g, " ").trim()}`));
  }

  /** A lack of memory or a lost device causes other errors, which must not hide it. */
  readonly #failWith = (error: unknown): void => {
    const { name, message } = error as Error;
    // Only the loss of the device aborts a read, and a browser may tell of that later.
    const what = name === "AbortError" ? "was lost" : "failed";
    void this.#allocations.then(() => setTimeout(() => this.#fail(`${what}: ${message}`)));
    this.#allocations = this.#device.lost;
  };

  /** Resolves only if the work so far is valid, or else once the device is closed. */
  async #checkWork(): Promise<void> {
    const outcome = this.#device.popErrorScope();
    this.#device.pushErrorScope("validation");
    const error = await outcome;
    if (error) this.#failWith(error);
    await this.#allocations;
  }

  #allocate(size: number, usage: number): GPUBuffer {
    this.#device.pushErrorScope("out-of-memory");
    const buffer = this.#device.createBuffer({ size, usage });
    const checked = this.#device.popErrorScope().then(
      (error) => error && this.#fail(`is out of memory: ${Math.ceil(this.heldBytes / 2 ** 20)} MiB are needed`),
      () => {}, // The device is lost, and says so.
    );
    this.#allocations = this.#allocations.then(() => checked);
    return buffer;
  }

  #get<T>(address: number): T {
    return this.#objects.get(address) as T;
  }

  #list<T>(address: number, count: number): T[] {
    const words = this.#memory.HEAPU32;
    const list: T[] = [];
    for (let index = 0; index < count; index++) list.push(this.#get(words[address / 4 + index]));
    return list;
  }

  get #memory(): Memory {
    return this.#owner.memory();
  }

  get #hasImmediates(): boolean {
    return this.#opened.capabilities.features.includes("immediates");
  }

  /** `access` has an r or a w for each storage buffer. */
  #layoutsFor(access: string): [GPUBindGroupLayout, GPUPipelineLayout] {
    if (!this.#layouts.has(access)) {
      const types = Array.from(access, (letter): GPUBufferBindingType =>
        letter === "w" ? "storage" : "read-only-storage",
      );
      if (!this.#hasImmediates) types.push("uniform");
      const entries = types.map((type, binding) => ({ binding, visibility: COMPUTE, buffer: { type } }));
      const group = this.#device.createBindGroupLayout({ entries });
      const descriptor = { bindGroupLayouts: [group], immediateSize: this.#hasImmediates ? PARAMETER_BYTES : 0 };
      this.#layouts.set(access, [group, this.#device.createPipelineLayout(descriptor)]);
    }
    return this.#layouts.get(access)!;
  }

  #read(buffer: GPUBuffer, bytes: number): Read {
    const size = Math.ceil(Math.max(bytes, 1) / 16) * 16;
    const idle = this.#idleStaging.findLastIndex((staging) => staging.size === size);
    const staging = idle < 0 ? this.#allocate(size, MAP_READ | COPY_DST) : this.#idleStaging.splice(idle, 1)[0];
    const read: Read = {};
    this.#queue.copy(buffer, staging, size);
    this.#queue.afterSubmission(() => {
      const started = performance.now();
      Promise.all([staging.mapAsync(MAP_READ), this.#checkWork()]).then(() => {
        if (this.failure) return;
        read.bytes = new Uint8Array(staging.getMappedRange()).slice();
        staging.unmap();
        if (size > LARGEST_KEPT_STAGING) staging.destroy();
        else if (this.#idleStaging.push(staging) > 64) this.#idleStaging.shift()!.destroy();
        this.#pace.noteArrival(started);
        this.notify();
      }, this.#failWith);
    });
    return read;
  }

  createBuffer(address: number, bytes: number): void {
    this.heldBytes += bytes;
    this.#objects.set(address, this.#allocate(bytes, STORAGE | COPY_SRC | COPY_DST));
  }

  createPipeline(address: number, name: number, wgsl: number, access: number, foreign: boolean): void {
    const label = stringAt(this.#memory, name);
    let code = stringAt(this.#memory, wgsl);
    // naga refuses this line, so the templates lack it.
    if (!foreign && this.#opened.capabilities.subgroupMin > 0) code = `enable subgroups;${code}`;
    this.#device.pushErrorScope("validation"); // The pipeline fails too, and then the module tells why.
    const [groupLayout, layout] = this.#layoutsFor(stringAt(this.#memory, access));
    const module = this.#device.createShaderModule({ label, code });
    this.#device.popErrorScope().catch(() => {});

    const refuse = async (error: Error) => {
      const report = await module.getCompilationInfo().catch(() => undefined);
      const first = report?.messages.find(({ type }) => type === "error");
      // In the form of naga's reports, which the engine reads.
      pipeline.refusal = first ? `${first.message}\n┌─ wgsl:${first.lineNum}` : error.message;
      if (!foreign) this.#fail(`cannot compile the kernel ${label}: ${pipeline.refusal}`);
    };
    const settled = this.#device
      .createComputePipelineAsync({ label, layout, compute: { module, entryPoint: "main" } })
      .then((compiled) => void (pipeline.compiled = compiled), refuse)
      .then(this.notify);
    const pipeline: Pipeline = { layout: groupLayout, settled };
    this.#objects.set(address, pipeline);
  }

  readVerdict(address: number, message: number, room: number): boolean {
    const { compiled, refusal } = this.#get<Pipeline>(address);
    if (refusal) this.#memory.HEAPU8.set(encode(refusal).subarray(0, room), message);
    return Boolean(compiled ?? refusal);
  }

  createDispatch(
    address: number,
    program: number,
    buffers: number,
    count: number,
    parameters: number,
    columns: number,
    rows: number,
  ): void {
    const pipeline = this.#get<Pipeline>(program);
    const words = this.#memory.HEAPU32.slice(parameters / 4, (parameters + PARAMETER_BYTES) / 4);
    const bound = this.#list<GPUBuffer>(buffers, count);
    if (!this.#hasImmediates) {
      bound.push(this.#device.createBuffer({ size: PARAMETER_BYTES, usage: UNIFORM | COPY_DST }));
      this.#device.queue.writeBuffer(bound[count], 0, words);
    }
    const entries = bound.map((buffer, binding) => ({ binding, resource: { buffer } }));
    const bindGroup = this.#device.createBindGroup({ layout: pipeline.layout, entries });
    const immediates = this.#hasImmediates ? words : undefined;
    this.#objects.set(address, { pipeline, bindGroup, immediates, columns, rows } satisfies Dispatch);
  }

  release(address: number): void {
    const object = this.#get<GPUBuffer | object>(address);
    this.#objects.delete(address);
    if (!("destroy" in object)) return;
    this.heldBytes -= object.size;
    this.#queue.afterSubmission(() => object.destroy());
  }

  dispatch(dispatches: number, count: number): void {
    this.#queue.dispatch(this.#list(dispatches, count));
  }

  copy(from: number, to: number, bytes: number): void {
    this.#queue.copy(this.#get(from), this.#get(to), bytes);
  }

  write(buffer: number, offset: number, bytes: number, size: number): void {
    this.#queue.write(this.#get(buffer), offset, this.#memory.HEAPU8.subarray(bytes, bytes + size));
  }

  submit(heavy: boolean): void {
    this.#queue.submit(heavy);
  }

  flushSoon(): void {
    if (this.#flushIsDue) return;
    this.#flushIsDue = true;
    queueMicrotask(() => {
      this.#flushIsDue = false;
      if (!this.failure) this.#owner.flush();
    });
  }

  startRead(address: number, buffer: number, bytes: number): void {
    const start = () => this.#read(this.#get(buffer), bytes);
    this.#objects.set(address, this.replay ? (this.replay.reads[this.replay.next++] ??= start()) : start());
  }

  hasArrived(address: number): boolean {
    const arrived = this.#get<Read>(address).bytes !== undefined;
    this.stalled ||= !arrived;
    return arrived;
  }

  finishRead(address: number, bytes: number, size: number): void {
    this.#memory.HEAPU8.set(this.#get<Read>(address).bytes!.subarray(0, size), bytes);
  }

  stepsDuringRead(): number {
    return this.#pace.steps;
  }
}
