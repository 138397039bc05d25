// The variables that a command may set without changing which programs run, or what they load.
import type { Dialect } from "./dialect.ts";

const SWITCH = /^[\w.-]*$/;
/** In some multibyte encodings a character can swallow the backslash or quote after it. */
const LOCALE = /^(|C|POSIX|en(_\w+)?|[\w-]+\.utf-?8)$/i;

const HARMLESS: readonly [name: RegExp, value: RegExp][] = [
  [/^(CI|NO_COLOR|FORCE_COLOR|CLICOLOR|CLICOLOR_FORCE|COLORTERM|TERM)$/, SWITCH],
  [/^(PYTHONUNBUFFERED|PYTHONDONTWRITEBYTECODE|RUST_BACKTRACE|GIT_TERMINAL_PROMPT)$/, SWITCH],
  [/^(LANG|LC_[A-Z]+)$/, LOCALE],
  [/^LANGUAGE$/, /^[\w:]*$/],
  [/^TZ$/, /^[\w+-]*(\b\/[\w+-]+)*$/],
  [/^(GIT_)?PAGER$/, /^(cat)?$/],
];

export function nameAssigned(assignment: string): string {
  return assignment.replace(/\+?=.*/s, "");
}

/** Takes `NAME=value`. */
export function isHarmlessAssignment(assignment: string): boolean {
  const [, name = "", value = ""] = /^(\w+)=(.*)$/s.exec(assignment) ?? [];
  return HARMLESS.some(([names, values]) => names.test(name) && values.test(value));
}

/** A loop assigns its variable. Programs read few lower-case ones, but zsh ties dozens, such as `path`, to its own state. */
export function isHarmlessLoopVariable(name: string, { evaluatesMore }: Dialect): boolean {
  if (/^([a-zA-Z][a-z]?|file|dir|name|item|FILE|DIR|ITEM)$/.test(name)) return true;
  return (
    !evaluatesMore && /^[a-z][a-z\d_]*$/.test(name) && !/proxy|config|^npm_|^yarn_|^histchars$|^auto_resume$/.test(name)
  );
}
