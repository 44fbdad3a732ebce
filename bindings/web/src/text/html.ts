// HTML's tags and text with their own spelling, as text/translation/html_tokens.h has them.
import { decodeHTML } from "entities/decode";
import { Tokenizer } from "htmlparser2";

const KIND = { text: 0, start: 1, end: 2, other: 3 };

interface Token {
  kind: number;
  source: string;
  name: string;
  attributes: [name: string, value: string][];
}

export const decode = (text: string): string => decodeHTML(text);

/** Their sources join to the input. */
export function tokensOf(html: string): Token[] {
  const tokens: Token[] = [];
  let done = 0;
  let name = "";
  let attributes: Token["attributes"] = [];
  const add = (kind: number, end: number) => {
    const isTag = kind === KIND.start || kind === KIND.end;
    if (end > done) tokens.push({ kind, source: html.slice(done, end), name: isTag ? name : "", attributes });
    done = Math.max(done, end);
    attributes = [];
  };
  const pastBracket = (from: number) => html.indexOf(">", from) + 1 || html.length;
  const endStartTag = (last: number) => add(KIND.start, last + 1);
  const endOther = (_: number, last: number) => add(KIND.other, pastBracket(last));
  const ignore = () => {};

  const tokenizer = new Tokenizer(
    { decodeEntities: false },
    {
      ontext(start, end) {
        add(KIND.other, start);
        add(KIND.text, end);
      },
      onopentagname(start, end) {
        add(KIND.other, start - 1);
        name = html.slice(start, end);
      },
      onattribname: (start, end) => attributes.push([html.slice(start, end), ""]),
      onattribdata: (start, end) => (attributes.at(-1)![1] += html.slice(start, end)),
      onopentagend: endStartTag,
      onselfclosingtag: endStartTag,
      onclosetag(start, end) {
        name = html.slice(start, end);
        add(KIND.end, pastBracket(end));
      },
      oncomment: endOther,
      oncdata: endOther,
      ondeclaration: endOther,
      onprocessinginstruction: endOther,
      onend: () => add(KIND.other, html.length),
      onattribend: ignore,
      onattribentity: ignore,
      ontextentity: ignore,
    },
  );
  tokenizer.write(html);
  tokenizer.end();
  return tokens;
}
