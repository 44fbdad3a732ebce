// CLDR's abbreviations, after which a sentence goes on. ICU has them built in, but Intl.Segmenter does not use them.
import de from "cldr-segments-full/segments/de/suppressions.json" with { type: "json" };
import en from "cldr-segments-full/segments/en/suppressions.json" with { type: "json" };
import es from "cldr-segments-full/segments/es/suppressions.json" with { type: "json" };
import fr from "cldr-segments-full/segments/fr/suppressions.json" with { type: "json" };
import it from "cldr-segments-full/segments/it/suppressions.json" with { type: "json" };
import pt from "cldr-segments-full/segments/pt/suppressions.json" with { type: "json" };
import ru from "cldr-segments-full/segments/ru/suppressions.json" with { type: "json" };

const LISTS = new Map(
  Object.entries({ de, en, es, fr, it, pt, ru }).map(([language, { segments }]) => [
    language,
    segments.segmentations.SentenceBreak.standard.map(({ suppression }) => suppression),
  ]),
);

export function endsInAbbreviation(sentence: string, language: string): boolean {
  const text = sentence.replace(/ $/, "");
  return LISTS.get(language)?.some((abbreviation) => text.endsWith(abbreviation)) ?? false;
}
