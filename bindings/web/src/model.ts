// Runs a model's jobs one after another, a step at a time.
import type { DeviceInfo } from "./device-types.ts";
import type { Engine } from "./engine.ts";
import { WeftError } from "./errors.ts";
import { ReplyStream } from "./generation.ts";
import type {
  ChatOptions,
  EmbedOptions,
  GenerateOptions,
  Generation,
  Message,
  Model,
  Reply,
  TranslateOptions,
} from "./model-types.ts";
import { loadHtmlParser } from "./text/text-host.ts";

export type Description = Pick<Model, "kind" | "context">;

interface Progress<Result> {
  pieces: [text: string, document: number][];
  tokens: number;
  result?: Result;
}

interface Job<Result> {
  name: string;
  argument: object;
  /** This rejects the job, and `left` only ends it early. */
  signal?: AbortSignal;
  left?: AbortSignal;
  prepare?: () => Promise<void>;
  onProgress?: (progress: Progress<Result>) => void;
}

function textsOf(input: string | readonly string[]): readonly string[] {
  const texts: unknown = typeof input === "string" ? [input] : input;
  if (Array.isArray(texts) && texts.every((text) => typeof text === "string")) return [...texts];
  throw new WeftError("give a string or a list of strings");
}

export class LoadedModel implements Model {
  readonly kind: Model["kind"];
  readonly context: number;
  readonly device: DeviceInfo;
  readonly #engine: Engine;
  #lastJob: Promise<unknown> = Promise.resolve();

  constructor(engine: Engine, { kind, context }: Description) {
    this.kind = kind;
    this.context = context;
    this.device = engine.device;
    this.#engine = engine;
  }

  get gpuBytes(): number {
    return this.#engine.gpu.heldBytes;
  }

  get wasmBytes(): number {
    return this.#engine.memoryBytes;
  }

  generate(prompt: string, options: GenerateOptions = {}): Generation {
    return this.#reply({ prompt: prompt ?? null }, options);
  }

  chat(messages: readonly Message[], options: ChatOptions = {}): Generation {
    return this.#reply({ messages: Array.from(messages, ({ role, content }) => ({ role, content })) }, options);
  }

  translate(text: string, options?: TranslateOptions): Promise<string>;
  translate(texts: readonly string[], options?: TranslateOptions): Promise<string[]>;
  async translate(
    input: string | readonly string[],
    { signal, onText, ...options }: TranslateOptions = {},
  ): Promise<string | string[]> {
    const texts = textsOf(input);
    const translations = texts.map(() => "");
    await this.#schedule({
      name: "translate",
      argument: { ...options, texts },
      signal,
      prepare: options.format === "html" ? loadHtmlParser : undefined,
      onProgress({ pieces }) {
        for (const [piece, index] of pieces) {
          translations[index] += piece;
          onText?.(piece, index);
        }
      },
    });
    return typeof input === "string" ? translations[0] : translations;
  }

  embed(text: string, options?: EmbedOptions): Promise<Float32Array>;
  embed(texts: readonly string[], options?: EmbedOptions): Promise<Float32Array[]>;
  async embed(
    input: string | readonly string[],
    { signal, onCut }: EmbedOptions = {},
  ): Promise<Float32Array | Float32Array[]> {
    const texts = textsOf(input);
    let values = new Float32Array();
    const { cut } = await this.#schedule<{ cut: number[] }>({
      name: "embed",
      argument: { texts },
      signal,
      onProgress: () => (values = new Float32Array(this.#engine.takeBytes())),
    });
    for (const index of cut) onCut?.(index);
    const size = values.length / texts.length;
    const vectors = texts.map((_, index) => values.slice(index * size, (index + 1) * size));
    return typeof input === "string" ? vectors[0] : vectors;
  }

  tokenize(text: string): number[] {
    return this.#engine.call("tokenize", text);
  }

  detokenize(ids: readonly number[]): string {
    return this.#engine.call("detokenize", Array.from(ids));
  }

  dispose(): void {
    this.#engine.gpu.close(new WeftError("the model has been disposed"));
  }

  #reply(input: object, { signal, ...options }: GenerateOptions): Generation {
    return new ReplyStream(
      (listener) =>
        this.#schedule<Reply>({
          name: "generate",
          argument: { ...options, ...input },
          signal,
          left: listener.left,
          onProgress: ({ pieces, tokens }) =>
            listener.onProgress(
              pieces.map(([text]) => text),
              tokens,
            ),
        }),
      signal,
    );
  }

  /** An abort rejects at once, while the job winds down before the next starts. */
  #schedule<Result>(job: Job<Result>): Promise<Result> {
    const { signal } = job;
    const { promise, resolve, reject } = Promise.withResolvers<Result>();
    const abort = () => reject(signal!.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    this.#lastJob = this.#lastJob
      .then(() => this.#run(job))
      .then(resolve, reject)
      .finally(() => signal?.removeEventListener("abort", abort));
    return promise;
  }

  async #run<Result>({ name, argument, signal, left, prepare, onProgress }: Job<Result>): Promise<Result> {
    await prepare?.();
    signal?.throwIfAborted();
    this.#engine.call(name, argument);
    let thrown: { error: unknown } | undefined;
    for (;;) {
      const unwanted = Boolean(thrown ?? signal?.aborted);
      const progress = this.#engine.call<Progress<Result>>("step", unwanted || Boolean(left?.aborted));
      const change = this.#engine.gpu.stalled ? this.#engine.gpu.changed() : undefined;
      try {
        if (!unwanted) onProgress?.(progress);
      } catch (error) {
        thrown = { error };
      }
      if (!("result" in progress)) {
        await change;
        continue;
      }
      if (thrown) throw thrown.error;
      return progress.result as Result;
    }
  }
}
