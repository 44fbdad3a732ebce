// Feeds a model's files to the engine: small ones whole, and weights a few megabytes at a time as it asks for them.
import { Engine, NOT_YET } from "./engine.ts";
import { WeftError } from "./errors.ts";
import { encode } from "./memory.ts";
import type { LoadOptions, Model } from "./model-types.ts";
import { type Description, LoadedModel } from "./model.ts";
import { free } from "./sources/free.ts";
import { openSource } from "./sources/open.ts";
import type { FileRules, ModelFile, Source } from "./sources/source.ts";

const SMALL_FILE = /\.(json|txt|jinja|model|spm)$/;
const LARGEST_SMALL_FILE = 2 ** 27;
const READS_AT_ONCE = 8;

type Range = [file: number, offset: number, size: number];

class Loading {
  readonly #engine: Engine;
  readonly #options: LoadOptions;
  readonly #opened: ModelFile[] = [];
  /** By the engine's numbers. */
  readonly #large: ModelFile[] = [];

  constructor(engine: Engine, options: LoadOptions) {
    this.#engine = engine;
    this.#options = options;
  }

  async run(source: Source): Promise<Description> {
    const files = await this.#open(source, this.#options);
    for (const file of files) await this.#add(file);
    const [first] = this.#large;
    const isFolder = !first || (files.some(({ name }) => name === "config.json") && !first.name.endsWith(".gguf"));
    const path = isFolder ? "." : first.name;

    await this.#repeat("openFiles", path);
    const { quantize, context, cacheBits } = this.#options;
    const description = await this.#repeat<Description>("loadModel", { path, quantize, context, cacheBits });
    await this.#repeat("uploadWeights");
    await this.#engine.gpu.settle();
    return description;
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#opened.map((file) => file.close()));
  }

  async #open(source: Source, options: LoadOptions): Promise<ModelFile[]> {
    const engine = this.#engine;
    const rules: FileRules = {
      folderFileNames: () => engine.call("folderFileNames"),
      async selectFiles(names, tag, readText) {
        for (;;) {
          const choice = engine.call<{ files: string[] } | { read: string }>("selectFiles", { names, tag });
          if ("files" in choice) return choice.files;
          engine.call("addFile", { name: choice.read }, encode(await readText(choice.read)));
        }
      },
    };
    const files = await openSource(source, rules, options);
    this.#opened.push(...files);
    return files;
  }

  async #add(file: ModelFile, name = file.name): Promise<void> {
    if (!SMALL_FILE.test(name)) {
      this.#large.push(file);
      return this.#engine.call("addFile", { name, size: file.size });
    }
    if (file.size > LARGEST_SMALL_FILE) throw new WeftError(`${name} is too large for settings or a tokenizer`);
    this.#engine.call("addFile", { name }, await file.read(0, file.size, this.#options.signal));
  }

  async #addFromHub(name: string): Promise<void> {
    try {
      const [file] = await this.#open(name, { ...this.#options, onProgress: undefined });
      await this.#add(file, `/hub/${file.name}`);
    } catch (cause) {
      if (!(cause instanceof WeftError)) throw cause;
      const lacking = name.slice(name.indexOf(":") + 1);
      throw new WeftError(`the model's files lack ${lacking}, and it could not be downloaded: ${cause.message}`, {
        cause,
      });
    }
  }

  /** Makes a call until it lacks nothing. */
  async #repeat<T>(name: string, argument?: unknown): Promise<T> {
    for (;;) {
      const result = this.#engine.attempt<T>(name, argument);
      if (result !== NOT_YET) return result;
      const { ranges, hubFile } = this.#engine.call<{ ranges: Range[]; hubFile: string }>("wanted");
      if (hubFile) await this.#addFromHub(hubFile);
      // Waiting for the GPU keeps the browser's own copies of the weights few.
      await Promise.all([this.#fetch(ranges), this.#engine.gpu.settle()]);
    }
  }

  async #fetch(ranges: Range[]): Promise<void> {
    const queue = ranges.sort((a, b) => a[0] - b[0] || a[1] - b[1]).values();
    const work = async () => {
      for (const range of queue) {
        const [file, offset, size] = range;
        const bytes = await this.#large[file].read(offset, size, this.#options.signal);
        this.#engine.fill(this.#engine.call<number>("room", range), bytes);
        free(bytes);
      }
    };
    await Promise.all(Array.from({ length: READS_AT_ONCE }, work));
  }
}

/** Puts a model on the GPU. */
export async function load(source: Source, options: LoadOptions = {}): Promise<Model> {
  const { signal } = options;
  signal?.throwIfAborted();
  const engine = await Engine.start(options);
  const loading = new Loading(engine, options);
  const abort = () => engine.gpu.close(signal!.reason as Error);
  signal?.addEventListener("abort", abort);
  try {
    signal?.throwIfAborted();
    return new LoadedModel(engine, await loading.run(source));
  } catch (error) {
    engine.gpu.close(error as Error);
    throw error;
  } finally {
    signal?.removeEventListener("abort", abort);
    await loading.close();
  }
}
