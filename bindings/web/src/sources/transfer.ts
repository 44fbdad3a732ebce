// What the files of one load share.
import { DownloadCache } from "./cache.ts";
import type { Progress, SourceOptions } from "./source.ts";

const MAX_REQUESTS = 4;
const REPORT_INTERVAL_MS = 50;

export class Transfer {
  readonly cache: DownloadCache;
  readonly options: SourceOptions;
  readonly #progress: Progress = { loaded: 0, total: 0, downloaded: 0 };
  #nextReport = Infinity;
  #requests = 0;
  readonly #waiting: (() => void)[] = [];

  constructor(options: SourceOptions) {
    this.options = options;
    this.cache = new DownloadCache(options.cache ?? true, options.onWarning ?? console.warn);
  }

  /** Called once the total is known, or when it cannot be. */
  startReporting(): void {
    this.#nextReport = 0;
    this.add({});
  }

  add({ loaded = 0, total = 0, downloaded = 0 }: Partial<Progress>): void {
    const progress = this.#progress;
    progress.loaded += loaded;
    progress.total += total;
    progress.downloaded += downloaded;
    const finished = loaded > total && progress.loaded === progress.total && this.#nextReport < Infinity;
    if (!finished && performance.now() < this.#nextReport) return;
    this.#nextReport = performance.now() + REPORT_INTERVAL_MS;
    if (!this.options.signal?.aborted) this.options.onProgress?.({ ...progress });
  }

  /** Runs `work` when few other requests are under way, which bounds both connections and memory. */
  async inTurn<T>(work: () => Promise<T>): Promise<T> {
    if (this.#requests++ >= MAX_REQUESTS) await new Promise<void>((resolve) => this.#waiting.push(resolve));
    try {
      return await work();
    } finally {
      this.#requests--;
      this.#waiting.shift()?.();
    }
  }
}

/** Rejects as soon as the signal aborts, and leaves the work to end by itself. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason as Error);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
