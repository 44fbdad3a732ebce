// Requests for parts of a file, which check what they are given and go on after a cut.
import { WeftError } from "../errors.ts";
import { free } from "./free.ts";
import { unlessAborted } from "./transfer.ts";

const STALL_MS = 30_000;
const RETRY_DELAYS_MS = [100, 500, 2000];

export interface Address {
  url: string;
  /** What messages call it. */
  label: string;
  headers?: Record<string, string>;
  /** What the user can do about an HTTP status. */
  advice?: (status: number) => string | undefined;
}

/** What tells one version of a file from another. A server may give neither. */
export interface Version {
  size?: number;
  tag?: string;
}

/** A failure that may pass, such as a cut connection or an overloaded server. */
export class ConnectionError extends WeftError {}

export class StatusError extends WeftError {
  status = 0;
}

export function sameVersion(a: Version, b: Version): boolean {
  const agree = <T>(x?: T, y?: T) => x === undefined || y === undefined || x === y;
  return agree(a.size, b.size) && agree(a.tag, b.tag);
}

export function isHtml(headers: Headers): boolean {
  return headers.get("Content-Type")?.startsWith("text/html") ?? false;
}

function isWebPage(headers: Headers, start: Uint8Array): boolean {
  const text = new TextDecoder().decode(start.subarray(0, 256)).trimStart();
  return /^<(!doctype html|html|head|body)/i.test(text) || (isHtml(headers) && text.startsWith("<"));
}

/** One request and its answer. Whoever has one closes it. */
export class Answer {
  headers!: Headers;
  /** Whether the server gave the range that was asked for, and not the whole file. */
  ranged = false;
  /** Where in the file the body starts. */
  start = 0;
  version: Version = {};
  readonly #address: Address;
  readonly #signal: AbortSignal | undefined;
  readonly #closer = new AbortController();
  #body: ReadableStreamDefaultReader<Uint8Array<ArrayBuffer>> | undefined;
  #first: Uint8Array<ArrayBuffer> | undefined;

  private constructor(address: Address, signal: AbortSignal | undefined) {
    this.#address = address;
    this.#signal = signal;
  }

  /** Asks for the bytes from `start` up to `end`, or to the file's end. */
  static async to(
    address: Address,
    { start = 0, end, method, signal }: { start?: number; end?: number; method?: "HEAD"; signal?: AbortSignal },
  ): Promise<Answer> {
    const answer = new Answer(address, signal);
    try {
      await answer.#open(start, end, method);
      return answer;
    } catch (error) {
      answer.close();
      throw error;
    }
  }

  async #open(start: number, end: number | undefined, method: "HEAD" | undefined): Promise<void> {
    const { url, label, advice } = this.#address;
    this.#signal?.throwIfAborted();
    // A range also turns compression off, which would hide the size.
    const headers = { ...this.#address.headers, Range: `bytes=${start}-${end === undefined ? "" : end - 1}` };
    const request = fetch(url, { method, headers, cache: "no-store", signal: this.#closer.signal });
    const response = await this.#wait(request, "the server cannot be reached, or does not allow this origin (CORS)");
    const { status } = response;
    if (status !== 200 && status !== 206) {
      const message = [`${label}: the server answered HTTP ${status}`, advice?.(status)].filter(Boolean).join("; ");
      if (status >= 500 || status === 429) throw new ConnectionError(message);
      throw Object.assign(new StatusError(message), { status });
    }

    // Another origin may hide Content-Range and ETag, but not Content-Length or Last-Modified.
    const header = (name: string) => response.headers.get(name) ?? undefined;
    const range = /^bytes (\d+)-\d+\/(\d+)$/.exec(header("Content-Range") ?? "");
    const length = (header("Content-Encoding") ?? "identity") === "identity" ? header("Content-Length") : undefined;
    this.headers = response.headers;
    this.ranged = status === 206;
    this.start = this.ranged ? Number(range?.[1] ?? start) : 0;
    this.version.tag = header("ETag") ?? header("Last-Modified");
    if (this.ranged && range) this.version.size = Number(range[2]);
    else if (length && (!this.ranged || end === undefined)) this.version.size = this.start + Number(length);
    if (this.start > start) throw new WeftError(`${label}: the server sent another range than the one asked for`);

    this.#body = response.body?.getReader();
    this.#first = await this.next();
    if (this.#first && this.start === 0 && isWebPage(this.headers, this.#first)) {
      throw new WeftError(`${label}: the server sent a web page in place of the file; check the address`);
    }
  }

  /** The next part of the body, or undefined at its end. */
  async next(): Promise<Uint8Array<ArrayBuffer> | undefined> {
    const first = this.#first;
    this.#first = undefined;
    return first ?? (this.#body && (await this.#wait(this.#body.read(), "the connection was cut")).value);
  }

  close(): void {
    this.#closer.abort();
  }

  async #wait<T>(step: Promise<T>, failure: string): Promise<T> {
    const timer = setTimeout(() => {
      failure = `the server sent nothing for ${STALL_MS / 1000} seconds`;
      this.close();
    }, STALL_MS);
    try {
      return await unlessAborted(step, this.#signal);
    } catch (cause) {
      this.#signal?.throwIfAborted();
      throw new ConnectionError(`${this.#address.label}: ${failure}`, { cause });
    } finally {
      clearTimeout(timer);
    }
  }
}

/** Waits before attempt number `failures + 1`, or throws the error if another would not help. */
async function pauseAfter(error: unknown, failures: number, signal: AbortSignal | undefined): Promise<void> {
  if (!(error instanceof ConnectionError) || failures >= RETRY_DELAYS_MS.length) throw error;
  await unlessAborted(new Promise((resolve) => setTimeout(resolve, RETRY_DELAYS_MS[failures])), signal);
}

export async function retrying<T>(attempt: () => Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  for (let failures = 0; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      await pauseAfter(error, failures, signal);
    }
  }
}

/**
 * Yields the bytes from `start` up to `end` of one version of a file, beginning with those of `first`. After a cut it
 * asks for the rest, for as long as that gets further. With no `end`, the first body that ends well ends the file.
 * Each part is freed when the next is asked for.
 */
export async function* download(
  address: Address,
  first: Answer,
  { start, end, version, signal }: { start: number; end?: number; version: Version; signal: AbortSignal },
): AsyncGenerator<Uint8Array<ArrayBuffer>> {
  let answer: Answer | undefined = first;
  for (let wanted = start, failures = 0; ;) {
    try {
      answer ??= await Answer.to(address, { start: wanted, end, signal });
      if (!sameVersion(answer.version, version)) {
        throw new WeftError(`${address.label}: the file changed on the server during the download; load it again`);
      }
      const before = wanted;
      for (let at = answer.start, part; wanted !== end && (part = await answer.next());) {
        const useful = part.subarray(wanted - at, end === undefined ? undefined : end - at);
        at += part.length;
        if (useful.length === 0) continue;
        wanted += useful.length;
        failures = 0;
        yield useful;
        free(part);
      }
      if (wanted === end || end === undefined) return;
      if (wanted === before) throw new ConnectionError(`${address.label}: the server sent only a part of the file`);
    } catch (error) {
      await pauseAfter(error, failures++, signal);
    } finally {
      answer?.close();
      answer = undefined;
    }
  }
}
