import type { CommandArgument, HereDoc, WordPart } from "unbash";
import { ANY_WORDS, type Term } from "./term.ts";

/** Known text, or a gap: within one word, matched against file names, or split into further words. */
type Piece = string | { gap: "word" | "names" | "split" };

function piecesOf(part: WordPart, quoted: boolean, home: string | undefined): Piece[] {
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
    case "AnsiCQuoted":
      // The shell cuts a word at a NUL, or drops it.
      return [part.value.includes("\0") ? { gap: "word" } : part.value];
    case "DoubleQuoted":
    case "LocaleString":
      return part.parts.flatMap((inner) => piecesOf(inner, true, home));
    case "Glob":
    case "ExtendedGlob":
      return [{ gap: "names" }];
    case "BraceExpansion":
      return [{ gap: /[$`]/.test(part.text) ? "split" : "names" }];
    case "ProcessSubstitution":
      return ["/dev/fd/", { gap: "word" }];
    default: {
      if (home && /^\$(HOME|\{HOME\})$/.test(part.text) && (quoted || !/[\s*?[]/.test(home))) return [home];
      const isList = part.type !== "CommandExpansion" && /@|^\$\{[!=]/.test(part.text);
      return [{ gap: quoted && !isList ? "word" : "split" }];
    }
  }
}

function joined(pieces: readonly Piece[]): Term[] {
  const gaps = pieces.flatMap((piece) => (typeof piece === "string" ? [] : piece.gap));
  if (gaps.length === 0) return [{ text: pieces.join("") }];
  const isGap = (piece: Piece): boolean => typeof piece !== "string";
  const text = pieces.slice(0, pieces.findIndex(isGap)).join("");
  if (gaps.includes("split"))
    return text ? [{ text, gap: { tail: "", many: gaps.includes("names") } }, ANY_WORDS] : [ANY_WORDS];
  const tail = pieces.slice(pieces.findLastIndex(isGap) + 1).join("");
  return [{ text, gap: { tail, many: gaps.includes("names") } }];
}

/** What a shell makes of a word. `home` is absent when the command may change it. */
export function expandWord(word: CommandArgument, home: string | undefined, assigned = false): Term[] {
  if (word.type === "Assignment") {
    const [value] = word.value.type === "Word" ? expandWord(word.value, home, true) : [];
    return [{ ...(value ?? ANY_WORDS), text: `${word.name}=${value?.text ?? ""}` }];
  }
  const pieces = word.parts?.flatMap((part) => piecesOf(part, assigned, home)) ?? [word.value];
  const [first] = pieces;
  if (word.text.startsWith("~") && typeof first === "string") {
    const [user = ""] = first.split("/");
    pieces.splice(0, 1, user === "~" && home ? home : { gap: "word" }, first.slice(user.length));
  }
  return joined(pieces);
}

/** The text that a here-document feeds to its command. */
export function expandHereDoc({ body, delimiter }: HereDoc): Term {
  if (delimiter?.quoted) return { text: body.text };
  const [text = "", ...rest] = body.text.split(/[$`\\]/);
  return rest.length > 0 ? { text, gap: { tail: "", many: false } } : { text };
}
