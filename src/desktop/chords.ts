import { Failure } from "../base/failure.ts";
import { type Key, MODIFIERS, type Modifier, NAMED_KEYS } from "./keys.ts";

const SEPARATORS = /[+,\s]+/;
/** A separator that is itself the last key, as in "cmd++" and "cmd+,". */
const SEPARATOR_AS_KEY = /(?<=^|[+,\s])[+,]$/;
const ALIASES: [Key, ...string[]][] = [
  ["command", "cmd", "meta", "super", "win", "windows"],
  ["control", "ctrl"],
  [process.platform === "darwin" ? "command" : "control", "cmdorctrl"],
  ["option", "alt", "opt"],
  ["function", "fn"],
  ["return", "enter"],
  ["escape", "esc"],
  ["backspace", "del", "delete"],
  ["space", "spacebar"],
  ["left", "arrowleft"],
  ["right", "arrowright"],
  ["up", "arrowup"],
  ["down", "arrowdown"],
  [{ character: "+" }, "plus"],
  [{ character: "," }, "comma"],
  [{ character: "-" }, "minus"],
  [{ character: "=" }, "equal"],
  [{ character: "." }, "period"],
  [{ character: "/" }, "slash"],
  [{ character: "\\" }, "backslash"],
  [{ character: ";" }, "semicolon"],
  [{ character: "'" }, "quote"],
  [{ character: "`" }, "grave"],
  [{ character: "[" }, "leftbracket"],
  [{ character: "]" }, "rightbracket"],
];
const BY_NAME = new Map<string, Key>([
  ...[...MODIFIERS, ...NAMED_KEYS].map((key) => [plainName(key), key] as const),
  ...ALIASES.flatMap(([key, ...names]) => names.map((name) => [name, key] as const)),
]);

/** The keys of a chord such as "cmd+shift+t", the modifiers first. Throws "invalid_key". */
export function parseChord(text: string): Key[] {
  const keys = namesIn(text).map((name) => {
    const key = /^[!-~]$/.test(name) ? { character: name.toLowerCase() } : BY_NAME.get(plainName(name));
    if (key) return key;
    throw new Failure("invalid_key", `unknown key ${quote(name)}. Name keys as in "cmd+shift+t" or "Return".`);
  });
  if (keys.length === 0) throw new Failure("invalid_key", "no key is named.");
  if (new Set(keys.map((key) => JSON.stringify(key))).size < keys.length) {
    throw new Failure(
      "invalid_key",
      "a key is named twice. A chord's keys go down together: send one chord at a time.",
    );
  }
  return [...keys.filter(isModifier), ...keys.filter((key) => !isModifier(key))];
}

/** Throws "invalid_key". */
export function parseModifiers(text: string): Modifier[] {
  const modifiers = namesIn(text).map((name) => {
    const key = BY_NAME.get(plainName(name));
    if (key && isModifier(key)) return key;
    throw new Failure("invalid_key", `unknown modifier ${quote(name)}. Use cmd, shift, ctrl, alt or fn.`);
  });
  return [...new Set(modifiers)];
}

function namesIn(text: string): string[] {
  const last = SEPARATOR_AS_KEY.exec(text.trim()) ?? [];
  return [...text.split(SEPARATORS).filter(Boolean), ...last];
}

function plainName(name: string): string {
  return name.toLowerCase().replaceAll("_", "");
}

function isModifier(key: Key): key is Modifier {
  return MODIFIERS.some((modifier) => modifier === key);
}

function quote(name: string): string {
  return JSON.stringify(name.slice(0, 40));
}
