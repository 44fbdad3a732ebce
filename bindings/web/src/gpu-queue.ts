// Records and submits work in the order it was asked for, though some must wait for a shader or for its turn.

export interface Pipeline {
  layout: GPUBindGroupLayout;
  compiled?: GPUComputePipeline;
  /** Resolves once it has compiled, or failed to. */
  settled: Promise<void>;
  /** Why a user's shader is invalid. */
  refusal?: string;
}

export interface Dispatch {
  pipeline: Pipeline;
  bindGroup: GPUBindGroup;
  immediates?: Uint32Array;
  columns: number;
  rows: number;
}

interface Pass extends GPUComputePassEncoder {
  setImmediates(offset: number, data: Uint32Array): void;
}

interface Step {
  run: () => void;
  /** What it must first wait for, if anything. */
  obstacle?: () => Promise<unknown> | undefined;
}

/** More would keep the page from drawing, and fewer would let the GPU idle. */
const MOST_HEAVY_SUBMISSIONS = 3;

export class GpuQueue {
  readonly #device: GPUDevice;
  readonly #onError: (error: unknown) => void;
  readonly #backlog: Step[] = [];
  #closed = false;
  #encoder?: GPUCommandEncoder;
  #pass?: Pass;
  #afterSubmission: (() => void)[] = [];
  readonly #heavy: Promise<unknown>[] = [];

  constructor(device: GPUDevice, onError: (error: unknown) => void) {
    this.#device = device;
    this.#onError = onError;
  }

  dispatch(dispatches: Dispatch[]): void {
    this.#inOrder({
      obstacle: () => dispatches.find(({ pipeline }) => !pipeline.compiled)?.pipeline.settled,
      run: () => {
        const pass = (this.#pass ??= this.#openEncoder().beginComputePass() as Pass);
        let current: Pipeline | undefined;
        for (const { pipeline, bindGroup, immediates, columns, rows } of dispatches) {
          if (pipeline !== current) pass.setPipeline((current = pipeline).compiled!);
          pass.setBindGroup(0, bindGroup);
          if (immediates) pass.setImmediates(0, immediates);
          if (rows === 1) pass.dispatchWorkgroups(columns);
          else if (rows > 1) pass.dispatchWorkgroups(columns, rows);
        }
      },
    });
  }

  copy(from: GPUBuffer, to: GPUBuffer, bytes: number): void {
    this.#inOrder({
      run: () => {
        this.#endPass();
        this.#openEncoder().copyBufferToBuffer(from, 0, to, 0, bytes);
      },
    });
  }

  /** The bytes may change once this returns. */
  write(buffer: GPUBuffer, offset: number, bytes: Uint8Array<ArrayBuffer>): void {
    const kept = this.#backlog.length > 0 ? bytes.slice() : bytes;
    this.#inOrder({ run: () => this.#device.queue.writeBuffer(buffer, offset, kept) });
  }

  submit(heavy: boolean): void {
    const { queue } = this.#device;
    this.#inOrder({
      obstacle: () => (heavy && this.#heavy.length >= MOST_HEAVY_SUBMISSIONS ? this.#heavy[0] : undefined),
      run: () => {
        if (!this.#encoder) return;
        this.#endPass();
        queue.submit([this.#encoder.finish()]);
        this.#encoder = undefined;
        if (heavy) this.#heavy.push(queue.onSubmittedWorkDone().then(() => void this.#heavy.shift(), this.#onError));
        for (const action of this.#afterSubmission.splice(0)) action();
      },
    });
  }

  /** Once all the work so far has been submitted. */
  afterSubmission(action: () => void): void {
    this.#inOrder({ run: () => (this.#encoder ? this.#afterSubmission.push(action) : action()) });
  }

  close(): void {
    this.#closed = true;
    this.#backlog.length = 0;
  }

  #openEncoder(): GPUCommandEncoder {
    return (this.#encoder ??= this.#device.createCommandEncoder());
  }

  #endPass(): void {
    this.#pass?.end();
    this.#pass = undefined;
  }

  #inOrder(step: Step): void {
    if (this.#backlog.length === 0 && !step.obstacle?.()) step.run();
    else if (this.#backlog.push(step) === 1) this.#workOffBacklog().catch(this.#onError);
  }

  async #workOffBacklog(): Promise<void> {
    for (const { obstacle, run } of this.#backlog) {
      for (let wait; !this.#closed && (wait = obstacle?.());) await wait;
      if (this.#closed) return;
      run();
    }
    this.#backlog.length = 0;
  }
}
