import { JsonLexer } from "@croct/json5-parser";
import { type JsonValue, ONLY_COMMENTS } from "./json5.ts";

// Edits are splices between the lexer's tokens. The library's tree moves comments when it deletes,
// and refuses valid files, such as one with a bare `default` key.

interface Token {
  text: string;
  start: number;
  end: number;
}

/** `value` holds the value's tokens. An item of a list has no name, and its first token is its `key`. */
interface Member {
  name: string;
  key: Token;
  value: Token[];
  comma?: Token;
}

interface Style {
  newline: string;
  indent: string;
  bareKeys: boolean;
}

const BLANK_OR_COMMENT = /^(?:\s|\/[/*]|$)/;
const NESTING: Record<string, number> = { "{": 1, "[": 1, "}": -1, "]": -1 };
/** Spaces and comments up to the end of the line, or to the next token on it. */
const REST_OF_LINE = /^(?:[ \t]|\/\*[\s\S]*?\*\/|\/\/.*)*/;

/** The text of a valid JSON5 object with one value set, or deleted if undefined. All else stays byte for byte. */
export function withJson5Value(source: string, path: readonly string[], value: JsonValue | undefined): string {
  const newline = source.includes("\r\n") ? "\r\n" : "\n";
  const text = ONLY_COMMENTS.test(source)
    ? `${source}${/[^\n\ufeff]$/.test(source) ? newline : ""}{}${newline}`
    : source;
  let object = tokensOf(text);
  const style = styleOf(text, object);

  for (const [depth, name] of path.entries()) {
    const members = membersOf(object);
    // Of a repeated key, the last one counts.
    const member = members.findLast((candidate) => candidate.name === name);
    const below = path.slice(depth + 1);
    if (member?.value[0]?.text === "{" && below.length > 0) {
      object = member.value;
      continue;
    }
    if (value === undefined)
      return member && below.length === 0 ? withJson5Value(removed(text, members, member), path, undefined) : source;
    const nested = below.reduceRight<JsonValue>((inner, key) => ({ [key]: inner }), value);
    if (!member)
      return appended(text, object, style, (margin) => `${keyOf(name, style)}: ${rendered(nested, style, margin)}`);
    const margin = startsLine(text, member.key) ? indentAt(text, member.key) : undefined;
    return splice(text, (member.value[0] as Token).start, endOf(member), rendered(nested, style, margin));
  }
  return source;
}

/** The same, with one more item, on one line, at the end of the list that the top-level key `name` holds. */
export function withJson5Item(text: string, name: string, item: JsonValue): string {
  const object = tokensOf(text);
  const style = styleOf(text, object);
  return appended(text, listIn(object, name), style, () => rendered(item, style, undefined));
}

/** The same, without the item at `index`. The comments around it stay. */
export function withoutJson5Item(text: string, name: string, index: number): string {
  const items = membersOf(listIn(tokensOf(text), name));
  const item = items[index];
  return item ? removed(text, items, item) : text;
}

function listIn(object: readonly Token[], name: string): Token[] {
  const list = membersOf(object).findLast((member) => member.name === name)?.value;
  if (list?.[0]?.text !== "[") throw new Error(`"${name}" is not a list.`);
  return list;
}

function styleOf(text: string, object: readonly Token[]): Style {
  const first = membersOf(object)[0]?.key;
  return {
    newline: text.includes("\r\n") ? "\r\n" : "\n",
    indent: (first && startsLine(text, first) && indentAt(text, first)) || "  ",
    bareKeys: first !== undefined && !/^["']/.test(first.text),
  };
}

/** The lexer's own positions count code points, which are not a string's indexes. */
function tokensOf(text: string): Token[] {
  let end = 0;
  // JSON5 allows these two line separators in a string, but the lexer does not.
  return JsonLexer.tokenize(text.replace(/[\u2028\u2029]/g, " "))
    .map(({ value }) => {
      end += value.length;
      return { text: text.slice(end - value.length, end), start: end - value.length, end };
    })
    .filter((token) => !BLANK_OR_COMMENT.test(token.text));
}

function membersOf(object: readonly Token[]): Member[] {
  const members: Member[] = [];
  const isList = object[0]?.text === "[";
  for (let index = 1; index < object.length - 1; ) {
    const key = object[index] as Token;
    const start = isList ? index : index + 2;
    index = start;
    let depth = 0;
    do depth += NESTING[(object[index++] as Token).text[0] as string] ?? 0;
    while (depth > 0);
    const [name = ""] = isList ? [] : Object.keys(Bun.JSON5.parse(`{${key.text}:0}`) as object);
    const value = object.slice(start, index);
    members.push({ name, key, value, comma: object[index]?.text === "," ? object[index++] : undefined });
  }
  return members;
}

function removed(text: string, members: readonly Member[], member: Member): string {
  const { key, comma } = member;
  const withoutComma = comma ? splice(text, comma.start, comma.end, "") : text;
  const [before, after] = [text.slice(0, key.start), withoutComma.slice(endOf(member))];
  const margin = indentAt(text, key).length;
  const lineEnd = /^[ \t]*\r?\n/.exec(after)?.[0];
  let edited = before + (comma ? after.replace(/^[ \t]+/, "") : after);
  if (lineEnd && startsLine(text, key)) edited = before.slice(0, before.length - margin) + after.slice(lineEnd.length);
  else if (!comma && !startsLine(text, key)) edited = before.replace(/[ \t]+$/, "") + after;
  // A file without trailing commas may be read as strict JSON.
  const stranded = comma ? undefined : members.at(-2)?.comma;
  return stranded ? splice(edited, stranded.start, stranded.end, "") : edited;
}

function appended(text: string, object: readonly Token[], style: Style, render: (margin?: string) => string): string {
  const [open, close] = [object[0] as Token, object.at(-1) as Token];
  const members = membersOf(object);
  const last = members.at(-1);
  const end = last ? (last.comma?.end ?? endOf(last)) : open.end;
  const [separator, trailing] = last?.comma ? ["", ","] : [last ? "," : "", ""];
  const entry = (margin?: string): string => render(margin) + trailing;
  // A comment on the last member's line stays with that member.
  const gap = text.slice(end, close.start);
  const remark = REST_OF_LINE.exec(gap)?.[0] ?? "";
  if (last && remark === gap) return splice(text, end, end, `${separator} ${entry()}`);

  const outer = indentAt(text, open);
  const model = members.findLast(({ key }) => startsLine(text, key));
  const margin = model ? indentAt(text, model.key) : outer + style.indent;
  const closing = remark === gap ? style.newline + outer : "";
  const lines = `${style.newline}${margin}${entry(margin)}${closing}`;
  return splice(text, end, end + remark.length, separator + remark + lines);
}

/** On one line when there is no `margin`. */
function rendered(value: JsonValue, style: Style, margin: string | undefined): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map((item) => rendered(item, style, undefined)).join(", ")}]`;
  const inner = margin === undefined ? undefined : margin + style.indent;
  const entries = Object.entries(value).map(([key, item]) => `${keyOf(key, style)}: ${rendered(item, style, inner)}`);
  if (entries.length === 0) return "{}";
  if (inner === undefined) return `{ ${entries.join(", ")} }`;
  return `{${entries.map((entry) => style.newline + inner + entry).join(",")}${style.newline}${margin}}`;
}

function keyOf(name: string, style: Style): string {
  return style.bareKeys && /^[a-z]\w*$/i.test(name) ? name : JSON.stringify(name);
}

function endOf(member: Member): number {
  return (member.value.at(-1) as Token).end;
}

function lineBefore(text: string, token: Token): string {
  return text.slice(text.lastIndexOf("\n", token.start) + 1, token.start);
}

function indentAt(text: string, token: Token): string {
  return /^[ \t]*/.exec(lineBefore(text, token))?.[0] ?? "";
}

function startsLine(text: string, token: Token): boolean {
  return /^[ \t]*$/.test(lineBefore(text, token));
}

function splice(text: string, start: number, end: number, insertion: string): string {
  return text.slice(0, start) + insertion + text.slice(end);
}
