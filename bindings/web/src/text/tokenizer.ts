// A tokenizer.json. The library has its stages, but cannot leave a special token's spelling as plain text.
import { PrecompiledNormalizer, SequenceNormalizer, Tokenizer } from "@huggingface/tokenizers";
import { CharacterMap } from "./character-map.ts";

interface Step {
  type: string;
  pattern?: { Regex?: string | { pattern: string } };
  individual_digits?: boolean;
  pretokenizers?: Step[];
}

interface AddedToken {
  id: number;
  content: string;
  special: boolean;
  normalized: boolean;
  lstrip: boolean;
  rstrip: boolean;
}

/** Text, or the id of an added token. */
type Part = string | number;

/** The library's Digits knows only ASCII's, and it reads patterns only in their older form. */
function adapted(step: Step): object {
  if (step.pretokenizers) return { ...step, pretokenizers: step.pretokenizers.map(adapted) };
  const split = (pattern: string) => ({ type: "Split", pattern: { Regex: pattern }, behavior: "Isolated" });
  if (step.type === "Digits") return split(step.individual_digits ? "\\p{N}" : "\\p{N}+");
  return typeof step.pattern?.Regex === "object" ? split(step.pattern.Regex.pattern) : step;
}

/** The library only approximates SentencePiece's table. */
function useCharacterMaps(normalizer: unknown): void {
  if (normalizer instanceof SequenceNormalizer) normalizer.normalizers.forEach(useCharacterMaps);
  if (!(normalizer instanceof PrecompiledNormalizer)) return;
  const map = new CharacterMap(
    Uint8Array.from(atob(String(normalizer.charsmap ?? "")), (letter) => letter.charCodeAt(0)),
  );
  normalizer.normalize = (text) => map.replacements(text).join("");
}

/** Finds added tokens by their spellings, the longest first. */
class TokenFinder {
  readonly #tokens: Map<string, AddedToken>;
  readonly #pattern: RegExp;

  constructor(tokens: [spelling: string, AddedToken][]) {
    this.#tokens = new Map(tokens.filter(([spelling]) => spelling));
    const spellings = [...this.#tokens.keys()].sort((a, b) => b.length - a.length);
    this.#pattern = new RegExp(
      spellings.map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|") || "(?!)",
      "g",
    );
  }

  split(text: string, matchSpecial: boolean): Part[] {
    const parts: Part[] = [];
    let done = 0;
    for (const { 0: spelling, index } of text.matchAll(this.#pattern)) {
      const token = this.#tokens.get(spelling)!;
      if (token.special && !matchSpecial) continue;
      const before = text.slice(done, index);
      parts.push(token.lstrip ? before.trimEnd() : before, token.id);
      done = index + spelling.length;
      while (token.rstrip && /\p{White_Space}/u.test(text.charAt(done))) done++;
    }
    parts.push(text.slice(done));
    return parts.filter((part) => part !== "");
  }
}

export class TextTokenizer {
  readonly #stages: Tokenizer;
  readonly #special: Set<number>;
  readonly #raw: TokenFinder;
  readonly #normalized: TokenFinder;

  constructor(json: string) {
    const definition = JSON.parse(json) as { pre_tokenizer?: Step | null };
    const absent = { normalizer: null, post_processor: null, decoder: null, added_tokens: [] };
    const splitter = definition.pre_tokenizer ? adapted(definition.pre_tokenizer) : null;
    this.#stages = new Tokenizer({ ...absent, ...definition, pre_tokenizer: splitter }, {});
    useCharacterMaps(this.#stages.normalizer);
    const added: AddedToken[] = [...this.#stages.get_added_tokens_decoder().values()];
    this.#special = new Set(added.filter(({ special }) => special).map(({ id }) => id));
    this.#raw = new TokenFinder(added.filter((token) => !token.normalized).map((token) => [token.content, token]));
    this.#normalized = new TokenFinder(
      added.filter((token) => token.normalized).map((token) => [this.#normalize(token.content), token]),
    );
  }

  /** The added tokens and the words. */
  split(text: string, matchSpecial: boolean): Part[] {
    return this.#raw
      .split(text, matchSpecial)
      .flatMap((part) =>
        typeof part === "string" ? this.#normalized.split(this.#normalize(part), matchSpecial) : part,
      )
      .flatMap((part, section_index): Part | Part[] =>
        typeof part === "string" ? (this.#stages.pre_tokenizer?.pre_tokenize(part, { section_index }) ?? part) : part,
      );
  }

  encode(text: string, postProcess: boolean, matchSpecial: boolean): number[] {
    const { model, post_processor } = this.#stages;
    const idOf = (token: string) => this.#stages.token_to_id(token) ?? model!.unk_token_id ?? [];
    const ids = this.split(text, matchSpecial).flatMap((part) =>
      typeof part === "string" ? model!._call([part]).flatMap(idOf) : part,
    );
    if (!postProcess || !post_processor) return ids;
    // The empty spelling stands for the text.
    return post_processor.post_process([""], null, true).tokens.flatMap((token) => (token ? idOf(token) : ids));
  }

  decode(ids: number[]): string {
    const shown = ids.filter((id) => !this.#special.has(id) && this.spelling(id));
    return shown.length > 0 ? this.#stages.decode(shown, { clean_up_tokenization_spaces: false }) : "";
  }

  spelling(id: number): string {
    return this.#stages.id_to_token(id) ?? "";
  }

  find(spelling: string): number {
    return this.#stages.token_to_id(spelling) ?? -1;
  }

  #normalize(text: string): string {
    return this.#stages.normalizer?.normalize(text) ?? text;
  }
}
