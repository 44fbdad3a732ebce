// text/translation/unicode.h, from the platform's own data.
import { encode } from "../memory.ts";
import { endsInAbbreviation } from "./abbreviations.ts";

/** In the order of unicode::Property. */
const PROPERTIES = [
  /\p{White_Space}/u,
  /\p{L}/u,
  /\p{Uppercase}/u,
  /\p{Lowercase}/u,
  /\p{Terminal_Punctuation}/u,
  /[\p{sc=Han}\p{sc=Bopomofo}\p{sc=Yi}\p{Emoji_Presentation}\u3000-\u303e\u3041-\u30ff\ufe30-\ufe6b\uff01-\uff60\uffe0-\uffe6]/u,
];

export function properties(_: string, character: number): number {
  const text = String.fromCodePoint(character);
  return PROPERTIES.reduce((bits, pattern, bit) => bits | (Number(pattern.test(text)) << bit), 0);
}

export function foldCase(text: string): string {
  return text.toUpperCase().toLowerCase().replaceAll("ς", "σ");
}

const segmenters = new Map<string, Intl.Segmenter>();

function segmentsOf(text: string, granularity: "sentence" | "line" | "word", language: string): string[] {
  // Intl does not break lines.
  if (granularity === "line") return text.split(/(?<=[ \t\n，、。；：！？]|\p{L}-)(?![ \t\n])/u);
  const key = granularity + language;
  if (!segmenters.has(key)) segmenters.set(key, new Intl.Segmenter(localeOf(language) ?? "en", { granularity }));
  return Array.from(segmenters.get(key)!.segment(text), ({ segment }) => segment);
}

/** In bytes. */
export function segmentEnds(text: string, kind: "sentence" | "line" | "word", language: string): number[] {
  const ends: number[] = [];
  let end = 0;
  const segments = segmentsOf(text, kind, language);
  for (const [index, segment] of segments.entries()) {
    end += encode(segment).length;
    if (kind !== "sentence" || index === segments.length - 1 || !endsInAbbreviation(segment, language)) ends.push(end);
  }
  return ends;
}

function localeOf(code: string): Intl.Locale | undefined {
  try {
    return new Intl.Locale(code.replaceAll("_", "-"));
  } catch {
    return undefined;
  }
}

export function languageOf(code: string): string {
  return localeOf(code)?.language ?? code.split(/[-_]/)[0].toLowerCase();
}

export function usualScript(code: string): string {
  return localeOf(code)?.maximize().script ?? "";
}

export function displayName(code: string, reader: string): string {
  const language = languageOf(code);
  const names = new Intl.DisplayNames([localeOf(reader) ?? "en", "en"], { type: "language", fallback: "none" });
  return (localeOf(language) && names.of(language)) ?? language;
}

export function twoLetterLanguages(): string[] {
  const letters = [..."abcdefghijklmnopqrstuvwxyz"];
  const names = new Intl.DisplayNames("en", { type: "language", fallback: "none" });
  return letters
    .flatMap((a) => letters.map((b) => a + b))
    .filter((code) => names.of(code) && languageOf(code) === code);
}
