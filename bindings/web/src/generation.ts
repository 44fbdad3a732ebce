import type { Generation, Reply } from "./model-types.ts";

export interface Listener {
  /** Aborted when the reader leaves its loop. */
  left: AbortSignal;
  onProgress(pieces: string[], tokens: number): void;
}

/** Keeps a reply's pieces for a reader that is slower than the model. */
export class ReplyStream implements Generation {
  tokens = 0;
  readonly #pieces: string[] = [];
  readonly #reply: Promise<Reply>;
  readonly #left = new AbortController();
  #ended = false;
  #wake = () => {};

  constructor(run: (listener: Listener) => Promise<Reply>, signal?: AbortSignal) {
    this.#reply = run({
      left: this.#left.signal,
      onProgress: (pieces, tokens) => {
        this.tokens = tokens;
        if (this.#pieces.push(...pieces) > 0) this.#wake();
      },
    });
    const end = () => {
      this.#ended = true;
      if (signal?.aborted) this.#pieces.length = 0;
      this.#wake();
    };
    this.#reply.then(end, end);
  }

  then: PromiseLike<Reply>["then"] = (onReply, onError) => this.#reply.then(onReply, onError);

  async *[Symbol.asyncIterator](): AsyncIterator<string> {
    try {
      while (!this.#ended || this.#pieces.length > 0) {
        if (this.#pieces.length > 0) yield this.#pieces.shift()!;
        else await new Promise<void>((resolve) => (this.#wake = resolve));
      }
      await this.#reply;
    } finally {
      this.#left.abort();
    }
  }
}
