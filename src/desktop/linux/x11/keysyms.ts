import { Failure } from "../../../base/failure.ts";
import type { Key, Modifier, NamedKey } from "../../keys.ts";

const UNICODE_KEYSYMS = 0x0100_0000;

export const KEYSYMS: Record<Exclude<Modifier, "function"> | NamedKey, number> = {
  ...{ command: 0xffeb, shift: 0xffe1, control: 0xffe3, option: 0xffe9, caps_lock: 0xffe5 },
  ...{ return: 0xff0d, tab: 0xff09, space: 0x20, escape: 0xff1b, backspace: 0xff08, forward_delete: 0xffff },
  ...{ left: 0xff51, up: 0xff52, right: 0xff53, down: 0xff54, clear: 0xff0b, help: 0xff6a },
  ...{ home: 0xff50, end: 0xff57, page_up: 0xff55, page_down: 0xff56 },
  ...{ f1: 0xffbe, f2: 0xffbf, f3: 0xffc0, f4: 0xffc1, f5: 0xffc2, f6: 0xffc3 },
  ...{ f7: 0xffc4, f8: 0xffc5, f9: 0xffc6, f10: 0xffc7, f11: 0xffc8, f12: 0xffc9 },
};

/** Undefined for Fn, which a PC's keyboard handles itself and never reports. */
export function keysymOfKey(key: Key): number | undefined {
  if (key === "function") return undefined;
  return typeof key === "string" ? KEYSYMS[key] : keysymOfCharacter(key.character);
}

export function keysymsOfText(text: string): number[] {
  return Array.from(text.replaceAll("\r\n", "\n"), keysymOfCharacter);
}

function keysymOfCharacter(character: string): number {
  if (character === "\n" || character === "\r") return KEYSYMS.return;
  if (character === "\t") return KEYSYMS.tab;
  const code = character.codePointAt(0) ?? 0;
  if (/[\p{Cc}\p{Cs}]/u.test(character)) {
    const name = `U+${code.toString(16).toUpperCase().padStart(4, "0")}`;
    throw new Failure("unsupported_key", `${name} is not a character that can be typed. Press a key by its name.`);
  }
  return code <= 0xff ? code : UNICODE_KEYSYMS + code;
}
