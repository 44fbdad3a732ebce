// What the native engine takes from Rust's crates, ICU, SentencePiece and libxml2. native/host_call.h calls these.
import type { Memory } from "../../wasm/engine.js";
import { WeftError } from "../errors.ts";
import { decode, encode, stringAt } from "../memory.ts";
import { renderTemplate } from "./chat-template.ts";
import type * as Html from "./html.ts";
import { PieceModel } from "./piece-model.ts";
import { TextTokenizer } from "./tokenizer.ts";
import * as unicode from "./unicode.ts";

let html: typeof Html;

/** It is large, and few need it. */
export async function loadHtmlParser(): Promise<void> {
  html ??= await import("./html.ts").catch((cause: Error) => {
    throw new WeftError(`cannot load the HTML parser: ${cause.message}`, { cause });
  });
}

export class TextHost {
  readonly #memory: Memory;
  /** Numbered from 1. */
  readonly #tokenizers: TextTokenizer[] = [];
  readonly #pieceModels: PieceModel[] = [];
  #result: Uint8Array = new Uint8Array();

  /** A result that is neither a string nor bytes goes back as JSON. */
  readonly #functions: Record<string, (text: string, ...list: never[]) => unknown> = {
    ...unicode,
    echo: (text) => text,
    render: renderTemplate,
    newTokenizer: (text) => this.#tokenizers.push(new TextTokenizer(text)),
    freeTokenizer: (_, number: number) => Reflect.deleteProperty(this.#tokenizers, number - 1),
    encode: (text, number: number, postProcess: boolean, matchSpecial: boolean) =>
      new Uint8Array(Int32Array.from(this.#tokenizers[number - 1].encode(text, postProcess, matchSpecial)).buffer),
    split: (text, number: number, matchSpecial: boolean) =>
      packWords(this.#tokenizers[number - 1].split(text, matchSpecial)),
    decode: (_, number: number, ids: number[]) => this.#tokenizers[number - 1].decode(ids),
    spelling: (_, number: number, id: number) => this.#tokenizers[number - 1].spelling(id),
    find: (text, number: number) => this.#tokenizers[number - 1].find(text),
    pieces: (_, number: number) => this.#pieceModels[number - 1].pieces,
    encodePieces: (text, number: number) => this.#pieceModels[number - 1].encode(text),
    htmlTokens: (text) => html.tokensOf(text),
    decodeHtml: (text) => html.decode(text),
  };

  constructor(memory: Memory) {
    this.#memory = memory;
  }

  startCall(nameAddress: number, text: number, size: number, list: number): number {
    const name = stringAt(this.#memory, nameAddress);
    const bytes = this.#memory.HEAPU8.subarray(text, text + size);
    try {
      const result =
        name === "newPieceModel"
          ? this.#pieceModels.push(new PieceModel(bytes))
          : this.#functions[name](decode(bytes), ...(JSON.parse(stringAt(this.#memory, list)) as never[]));
      this.#result =
        result instanceof Uint8Array ? result : encode(typeof result === "string" ? result : JSON.stringify(result));
      return this.#result.length;
    } catch (error) {
      this.#result = encode((error as Error).message);
      return ~this.#result.length;
    }
  }

  finishCall(address: number): void {
    this.#memory.HEAPU8.set(this.#result, address);
    this.#result = new Uint8Array();
  }
}

/** As weft_tokenizer_split() has them. */
function packWords(parts: (string | number)[]): Uint8Array {
  const bytes = new Uint8Array(parts.reduce<number>((sum, part) => sum + 4 + 3 * String(part).length, 0));
  const view = new DataView(bytes.buffer);
  const encoder = new TextEncoder();
  let end = 0;
  for (const part of parts) {
    const size = typeof part === "string" ? encoder.encodeInto(part, bytes.subarray(end + 4)).written : 0;
    view.setInt32(end, typeof part === "string" ? size : ~part, true);
    end += 4 + size;
  }
  return bytes.subarray(0, end);
}
