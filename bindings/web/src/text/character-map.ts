// SentencePiece's table of replacements: the size of a double-array trie over UTF-8 bytes, that trie, and then the
// texts that its leaves point to, each ended by a zero.
import { decode, encode } from "../memory.ts";

const HAS_LEAF = 1 << 8;
const LABEL = 0x800000ff | 0;

function childrenOf(unit: number): number {
  return (unit >>> 10) << (unit & (1 << 9) ? 8 : 0);
}

export class CharacterMap {
  readonly #units: Int32Array;
  readonly #texts: Uint8Array;

  constructor(table: Uint8Array) {
    const size = table.length > 4 ? new DataView(table.buffer, table.byteOffset).getUint32(0, true) : 0;
    this.#units = new Int32Array(table.slice(4, 4 + size).buffer);
    this.#texts = table.slice(4 + size);
  }

  /** What each longest match becomes, or each character that starts none. `kept` tells how much to leave as it is. */
  replacements(text: string, kept: (at: number) => number = () => 0): string[] {
    const parts: string[] = [];
    for (let at = 0; at < text.length;) {
      const length = kept(at);
      const [end, replacement] = length > 0 ? [at + length, text.slice(at, at + length)] : this.#match(text, at);
      parts.push(replacement);
      at = end;
    }
    return parts;
  }

  #match(text: string, start: number): [end: number, replacement: string] {
    const units = this.#units;
    const first = String.fromCodePoint(text.codePointAt(start)!);
    let best: [number, string] = [start + first.length, first];
    let node = childrenOf(units[0]);
    for (let end = start; end < text.length;) {
      const code = text.codePointAt(end)!;
      let unit = 0;
      for (const byte of code < 0x80 ? [code] : encode(String.fromCodePoint(code))) {
        unit = units[(node ^= byte)];
        if (unit === undefined || (unit & LABEL) !== byte) return best;
        node ^= childrenOf(unit);
      }
      end += code > 0xffff ? 2 : 1;
      if (!(unit & HAS_LEAF)) continue;
      const offset = units[node] & 0x7fffffff;
      best = [end, decode(this.#texts.subarray(offset, this.#texts.indexOf(0, offset)))];
    }
    return best;
  }
}
