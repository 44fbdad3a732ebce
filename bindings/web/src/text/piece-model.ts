// SentencePiece's unigram and BPE models. The numbers are those of sentencepiece_model.proto.
import { decode, encode } from "../memory.ts";
import { CharacterMap } from "./character-map.ts";
import { type Field, fieldsOf } from "./protobuf.ts";

const MODEL = { piece: 1, trainer: 2, normalizer: 3 };
const PIECE = { text: 1, score: 2, type: 3 };
const TRAINER = { modelType: 3, spaceIsSuffix: 24, byteFallback: 35 };
const NORMALIZER = { characterMap: 2, addsSpace: 3, trimsSpaces: 4, marksSpaces: 5 };
const PIECE_TYPE = { normal: 1, userDefined: 4 };
const MODEL_TYPE = { unigram: 1, bpe: 2 };

/** How far an unknown character scores below the worst piece. */
const UNKNOWN_PENALTY = 10;

const messageOf = (field: Field) => new Map(fieldsOf(field as Uint8Array));

export class PieceModel {
  /** By id. */
  readonly pieces: string[] = [];
  readonly #scores = new Map<string, number>();
  /** Pieces that are never changed or split. */
  readonly #whole = new Set<string>();
  #longest = 0;
  #longestWhole = 0;
  #unknownScore = Infinity;
  #trainer = new Map<number, Field>();
  #normalizer = new Map<number, Field>();
  readonly #characterMap: CharacterMap;

  constructor(file: Uint8Array) {
    for (const [number, field] of fieldsOf(file)) {
      if (number === MODEL.piece) this.#addPiece(messageOf(field));
      if (number === MODEL.trainer) this.#trainer = messageOf(field);
      if (number === MODEL.normalizer) this.#normalizer = messageOf(field);
    }
    if (this.#scores.size === 0 || this.#modelType > MODEL_TYPE.bpe) throw new Error("it is neither unigram nor BPE");
    this.#characterMap = new CharacterMap(
      (this.#normalizer.get(NORMALIZER.characterMap) ?? new Uint8Array()) as Uint8Array,
    );
  }

  encode(text: string): string[] {
    const normal = this.#normalize(text);
    const pieces: string[] = [];
    let afterUnknown = false;
    for (const piece of this.#modelType === MODEL_TYPE.bpe ? this.#merge(normal) : this.#bestPath(normal)) {
      const unknown = !this.#scores.has(piece);
      if (unknown && this.#trainer.get(TRAINER.byteFallback)) {
        for (const byte of encode(piece)) pieces.push(`<0x${byte.toString(16).toUpperCase().padStart(2, "0")}>`);
      } else {
        pieces.push(unknown && afterUnknown ? pieces.pop()! + piece : piece);
      }
      afterUnknown = unknown;
    }
    return pieces;
  }

  get #modelType(): number {
    return (this.#trainer.get(TRAINER.modelType) ?? MODEL_TYPE.unigram) as number;
  }

  #addPiece(fields: Map<number, Field>): void {
    const piece = decode(fields.get(PIECE.text) as Uint8Array);
    const stored = fields.get(PIECE.score) as Uint8Array | undefined;
    const score = stored ? new DataView(stored.buffer, stored.byteOffset).getFloat32(0, true) : 0;
    const type = fields.get(PIECE.type) ?? PIECE_TYPE.normal;
    this.pieces.push(piece);
    if (type === PIECE_TYPE.normal) {
      this.#unknownScore = Math.min(this.#unknownScore, score - UNKNOWN_PENALTY);
    } else if (type === PIECE_TYPE.userDefined) {
      this.#whole.add(piece);
      this.#longestWhole = Math.max(this.#longestWhole, piece.length);
    } else {
      return;
    }
    this.#scores.set(piece, score);
    this.#longest = Math.max(this.#longest, piece.length);
  }

  /** The length of the longest whole piece that starts here, or 0. */
  #wholeAt(text: string, at: number): number {
    let length = Math.min(this.#longestWhole, text.length - at);
    while (length > 0 && !this.#whole.has(text.slice(at, at + length))) length--;
    return length;
  }

  #normalize(text: string): string {
    const flag = (number: number) => this.#normalizer.get(number) !== 0;
    const [trims, space] = [flag(NORMALIZER.trimsSpaces), flag(NORMALIZER.marksSpaces) ? "▁" : " "];
    let normal = "";
    let afterSpace = true;
    for (const replacement of this.#characterMap.replacements(text, (at) => this.#wholeAt(text, at))) {
      const part: string = trims && afterSpace ? replacement.replace(/^ +/, "") : replacement;
      if (part) afterSpace = part.endsWith(" ");
      normal += part.replaceAll(" ", space);
    }
    let end = normal.length;
    while (trims && normal[end - 1] === space) end--;
    normal = normal.slice(0, end);
    if (!normal || !flag(NORMALIZER.addsSpace)) return normal;
    return this.#trainer.get(TRAINER.spaceIsSuffix) ? normal + space : space + normal;
  }

  /** The pieces whose scores have the highest sum. */
  #bestPath(text: string): string[] {
    const totals = new Float32Array(text.length + 1);
    const starts = new Int32Array(text.length + 1).fill(-1);
    for (let start = 0, next; start < text.length; start = next) {
      next = start + (text.codePointAt(start)! > 0xffff ? 2 : 1);
      for (let end = next; end <= Math.min(Math.max(start + this.#longest, next), text.length); end++) {
        const piece = text.slice(start, end);
        const score = this.#whole.has(piece)
          ? 0
          : (this.#scores.get(piece) ?? (end === next ? this.#unknownScore : NaN));
        const total = Math.fround(totals[start] + score);
        if (Number.isNaN(total) || (starts[end] >= 0 && total <= totals[end])) continue;
        totals[end] = total;
        starts[end] = start;
      }
    }
    const pieces: string[] = [];
    for (let end = text.length; end > 0; end = starts[end]) pieces.push(text.slice(starts[end], end));
    return pieces.reverse();
  }

  /** Joins the neighbours that make the best piece, until none do. */
  #merge(text: string): string[] {
    const parts: string[] = [];
    for (let at = 0; at < text.length; at += parts.at(-1)!.length) {
      parts.push(text.slice(at, at + this.#wholeAt(text, at)) || String.fromCodePoint(text.codePointAt(at)!));
    }
    const scoreAt = (left: number) => {
      const [a, b] = [parts[left], parts[left + 1]];
      return b === undefined || this.#whole.has(a) || this.#whole.has(b)
        ? -Infinity
        : (this.#scores.get(a + b) ?? -Infinity);
    };
    const scores = parts.map((_, left) => scoreAt(left));
    for (;;) {
      let best = 0;
      for (let left = 1; left < scores.length; left++) if (scores[left] > scores[best]) best = left;
      if (!(scores[best] > -Infinity)) return parts;
      parts.splice(best, 2, parts[best] + parts[best + 1]);
      scores.splice(best, 2, scoreAt(best));
      if (best > 0) scores[best - 1] = scoreAt(best - 1);
    }
  }
}
