// A file on a server. It is fetched as it is read, and cached in pieces, so a later load asks only for those missing.
import { WeftError } from "../errors.ts";
import { readRecord, type Shelf } from "./cache.ts";
import { free } from "./free.ts";
import { type Address, Answer, ConnectionError, download, retrying, sameVersion, type Version } from "./http.ts";
import { checkRange } from "./local-file.ts";
import type { ModelFile } from "./source.ts";
import { type Transfer, unlessAborted } from "./transfer.ts";

const PIECE_BYTES = 8 << 20;
const PIECES_AHEAD = 3;
const REVALIDATION_MS = 5000;
const RECORD = "record.json";

type Bytes = Uint8Array<ArrayBuffer>;

/** Which file the pieces on a shelf are of. */
interface Record {
  version: Version;
  /** Measured, where the server gives none. */
  size: number;
}

/** FNV-1a, since a tag may be too long or too odd for a file's name. */
function digest(text: string): string {
  const bytes = new TextEncoder().encode(text);
  const mix = (hash: bigint, byte: number) => BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return bytes.reduce(mix, 0xcbf29ce484222325n).toString(16);
}

export class RemoteFile implements ModelFile {
  readonly name: string;
  size = 0;
  readonly #address: Address;
  readonly #transfer: Transfer;
  readonly #shelf: Shelf | undefined;
  readonly #closer = new AbortController();
  readonly #signal: AbortSignal;
  /** What every answer must agree with. */
  #version: Version = {};
  /** Starts the name of each piece, so that those of two versions never mix. */
  #prefix = "";
  readonly #stored = new Set<number>();
  readonly #pending = new Map<number, Promise<Bytes | undefined>>();
  /** Pieces that can be neither cached nor fetched alone. Browsers move large blobs to disk. */
  readonly #held = new Map<number, Blob>();
  /** How much of each piece counts as loaded. */
  readonly #arrived: number[] = [];
  /** The download of the whole file, from a server that ignores ranges. */
  #whole: Promise<void> | undefined;

  private constructor(name: string, address: Address, shelf: Shelf | undefined, transfer: Transfer) {
    this.name = name;
    this.#address = address;
    this.#shelf = shelf;
    this.#transfer = transfer;
    this.#signal = AbortSignal.any([this.#closer.signal, transfer.options.signal ?? []].flat());
  }

  /** A file whose address gives the same bytes for ever, so that opening it needs no request. */
  static async pinned(
    name: string,
    address: Address,
    { key, size, hash }: { key: string; size: number; hash: string },
    transfer: Transfer,
  ): Promise<RemoteFile> {
    const file = new RemoteFile(name, address, await transfer.cache.shelf(key), transfer);
    await file.#adopt({ version: { size, tag: hash }, size });
    file.#version = { size }; // The hub's tags are not its hashes.
    return file;
  }

  /** A file that may have changed since it was cached. If the server cannot tell, the cached one is used. */
  static async at(name: string, url: URL, transfer: Transfer): Promise<RemoteFile> {
    const address = { url: url.href, label: url.origin + url.pathname };
    const file = new RemoteFile(name, address, await transfer.cache.shelf(url.href), transfer);
    const record = await readRecord<Record>(file.#shelf, RECORD);
    await transfer.inTurn(async () => {
      const answer = record?.version ? await file.#newerThan(record.version) : await file.#ask(0, undefined);
      await (answer ? file.#begin(answer).finally(() => file.#whole ?? answer.close()) : file.#adopt(record!));
    });
    return file;
  }

  async read(offset: number, length: number, signal?: AbortSignal): Promise<Bytes> {
    checkRange(this, offset, length);
    this.#signal.throwIfAborted();
    const parts = [];
    for (let at = offset, end = offset + length; at < end;) {
      const from = at % PIECE_BYTES;
      const to = Math.min(PIECE_BYTES, from + end - at);
      parts.push(await unlessAborted(this.#readPiece(Math.floor(at / PIECE_BYTES), from, to), signal));
      at += to - from;
    }
    if (parts.length === 1) return parts[0];
    const bytes = new Uint8Array(length);
    parts.reduce((at, part) => (bytes.set(part, at), at + part.length), 0);
    parts.forEach(free);
    return bytes;
  }

  async close(): Promise<void> {
    this.#closer.abort(new WeftError(`${this.name} is closed`));
    await Promise.allSettled([this.#whole, ...this.#pending.values()]);
    this.#held.clear();
  }

  #ask(start: number, end: number | undefined): Promise<Answer> {
    return retrying(() => Answer.to(this.#address, { start, end, signal: this.#signal }), this.#signal);
  }

  /** The start of the file, if the server has another version than `cached`. */
  async #newerThan(cached: Version): Promise<Answer | undefined> {
    const unlessFailed = (error: unknown) => (this.#signal.throwIfAborted(), error as Error);
    const signal = AbortSignal.any([this.#signal, AbortSignal.timeout(REVALIDATION_MS)]);
    const head = await Answer.to(this.#address, { method: "HEAD", signal }).catch(unlessFailed);
    const offline = head instanceof ConnectionError && head.cause !== undefined;
    if (offline || signal.aborted || (head instanceof Answer && sameVersion(head.version, cached))) return undefined;
    // Some servers refuse HEAD, and a portal's page must not displace the cached file.
    const answer = await Answer.to(this.#address, { signal: this.#signal }).catch(unlessFailed);
    if (!(answer instanceof Answer)) return undefined;
    return sameVersion(answer.version, cached) ? void answer.close() : answer;
  }

  /** Takes this version's pieces from the shelf, and drops any other's. */
  async #adopt({ version, size }: Record): Promise<void> {
    this.size = size;
    this.#version = version;
    this.#prefix = `${digest(`${version.size} ${version.tag}`)}-`;
    this.#transfer.add({ total: size });
    for (const name of (await this.#shelf?.names().catch(() => [])) ?? []) {
      if (name.startsWith(this.#prefix)) this.#stored.add(Number(name.slice(this.#prefix.length)));
      else if (name !== RECORD) await this.#shelf?.delete(name).catch(() => {});
    }
  }

  /** Starts on a version that is not cached, with the answer that gave its size. */
  async #begin(answer: Answer): Promise<void> {
    const { version } = answer;
    const record = () => this.#transfer.cache.put(this.#shelf, RECORD, JSON.stringify({ version, size: this.size }));
    await this.#adopt({ version, size: version.size ?? 0 });
    if (version.size !== undefined) {
      await record();
      if (this.size > 0) await this.#fetchPiece(0, answer);
      return;
    }
    // Only the download can tell the size. With no tag either, nothing could show that the copy is still good.
    this.#stored.clear();
    await this.#shelf?.delete(RECORD).catch(() => {});
    this.#transfer.startReporting();
    await this.#fetchWhole(answer, undefined);
    if (version.tag) await record();
  }

  #pieceSize(index: number): number {
    return Math.min(PIECE_BYTES, this.size - index * PIECE_BYTES);
  }

  #arrive(index: number, bytes: number, downloaded: number): void {
    const loaded = Math.min(bytes, this.#pieceSize(index) - (this.#arrived[index] ??= 0));
    this.#arrived[index] += loaded;
    this.#transfer.add({ loaded, downloaded });
  }

  async #readPiece(index: number, from: number, to: number): Promise<Bytes> {
    const isKept = () => this.#stored.has(index) || this.#held.has(index);
    let bytes = isKept() ? await this.#readKept(index, from, to) : undefined;
    if (!bytes && !this.#whole) {
      if (this.#transfer.cache.writable || this.#pending.has(index)) {
        const piece = this.#request(index);
        this.#requestAhead(index);
        bytes = (await piece)?.slice(from, to);
      } else {
        bytes = await this.#transfer.inTurn(() => this.#fetch(index, from, to));
      }
    }
    if (!bytes) await this.#whole;
    bytes ??= await this.#readKept(index, from, to);
    if (bytes) return bytes;
    throw new WeftError(`${this.#address.label}: the server ignores ranges, and there is no room to keep the file`);
  }

  /** Undefined if the piece has been evicted or damaged. */
  async #readKept(index: number, from: number, to: number): Promise<Bytes | undefined> {
    const read = async () => {
      const piece = this.#held.get(index) ?? (await this.#shelf?.get(this.#prefix + index));
      return piece?.size === this.#pieceSize(index) ? piece.slice(from, to).arrayBuffer() : undefined;
    };
    const bytes = await read().catch(() => undefined);
    if (!bytes) return void this.#stored.delete(index);
    this.#arrive(index, PIECE_BYTES, 0);
    return new Uint8Array(bytes);
  }

  #request(index: number): Promise<Bytes | undefined> {
    let piece = this.#pending.get(index);
    if (!piece) {
      piece = this.#transfer.inTurn(() => this.#fetchPiece(index)).finally(() => this.#pending.delete(index));
      this.#pending.set(index, piece);
      // Once those that wait for it have taken their parts.
      piece.then(
        (bytes) => bytes && setTimeout(free, 0, bytes),
        () => {},
      );
    }
    return piece;
  }

  #requestAhead(index: number): void {
    if (!this.#transfer.cache.writable) return;
    for (let next = index + 1; next <= index + PIECES_AHEAD && this.#pieceSize(next) > 0; next++) {
      if (!this.#stored.has(next)) this.#request(next).catch(() => {}); // Its reader will try again.
    }
  }

  async #fetchPiece(index: number, answer?: Answer): Promise<Bytes | undefined> {
    const piece = await this.#fetch(index, 0, this.#pieceSize(index), answer);
    if (piece) await this.#store(index, piece);
    return piece;
  }

  async #store(index: number, piece: Bytes): Promise<void> {
    if (await this.#transfer.cache.put(this.#shelf, this.#prefix + index, piece)) this.#stored.add(index);
  }

  /** Part of a piece, or undefined if it comes with the whole file. */
  async #fetch(index: number, from: number, to: number, answer?: Answer): Promise<Bytes | undefined> {
    if (this.#whole) return undefined;
    const [start, end] = [index * PIECE_BYTES + from, index * PIECE_BYTES + to];
    answer ??= await this.#ask(start, end);
    if (!answer.ranged && end - start < this.size) {
      if (this.#whole !== undefined) return void answer.close();
      this.#whole = this.#fetchWhole(answer, this.size);
      return void this.#whole.catch(() => {}); // Readers are told.
    }
    const bytes = new Uint8Array(to - from);
    let filled = 0;
    const range = { start, end, version: this.#version, signal: this.#signal };
    for await (const part of download(this.#address, answer, range)) {
      bytes.set(part, filled);
      filled += part.length;
      this.#arrive(index, part.length, part.length);
    }
    return bytes;
  }

  /** With no `end`, the file grows as it comes. */
  async #fetchWhole(answer: Answer, end: number | undefined): Promise<void> {
    const piece = new Uint8Array(PIECE_BYTES);
    let [index, filled] = [0, 0];
    const keep = async () => {
      const bytes = piece.subarray(0, filled);
      await this.#store(index, bytes);
      if (!this.#stored.has(index)) this.#held.set(index, new Blob([bytes]));
      [index, filled] = [index + 1, 0];
    };
    const range = { start: 0, end, version: this.#version, signal: this.#signal };
    for await (let part of download(this.#address, answer, range)) {
      if (end === undefined) {
        this.size += part.length;
        this.#transfer.add({ total: part.length });
      }
      while (part.length > 0) {
        const count = Math.min(part.length, PIECE_BYTES - filled);
        piece.set(part.subarray(0, count), filled);
        filled += count;
        part = part.subarray(count);
        this.#arrive(index, count, count);
        if (filled === PIECE_BYTES) await keep();
      }
    }
    if (filled > 0) await keep();
  }
}
