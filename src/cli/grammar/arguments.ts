import { realpathSync, statSync } from "node:fs";
import { Failure } from "../../base/failure.ts";
import { warn } from "../output.ts";
import { type Command, type Context, type Flag, type Flags, GLOBAL_FLAGS } from "./command.ts";

export function usageError(message: string): Failure {
  return new Failure("usage", message);
}

export function integerFlag(name: string, text: string | undefined, min: number, max: number): number | undefined {
  if (text === undefined) return undefined;
  const value = /^\d+$/.test(text.trim()) ? Number(text) : Number.NaN;
  if (value >= min && value <= max) return value;
  throw usageError(`--${name} takes a whole number from ${min} to ${max}.`);
}

export function cwdFlag(cwd = "."): string {
  try {
    if (statSync(cwd || ".").isDirectory()) return realpathSync(cwd || ".");
  } catch {
    // Reported below, as for a file.
  }
  throw new Failure("cwd-unavailable", `The directory ${cwd} does not exist or cannot be entered.`);
}

/** Removes and returns the first word that is neither a flag nor a flag's value. */
export function takeWord(argv: string[], flags: Flags): string | undefined {
  for (let index = 0; index < argv.length && argv[index] !== "--"; index++) {
    const word = argv[index] as string;
    if (!word.startsWith("-")) return argv.splice(index, 1)[0];
    if (/^(string|enum)$/.test(flags[word.slice(2)]?.type ?? "")) index++;
  }
  return undefined;
}

type Values = Record<string, string | string[] | boolean | undefined>;

function store(values: Values, name: string, flag: Flag, value: string | boolean): void {
  const earlier = values[name];
  if (flag.type === "enum" && !flag.options?.includes(String(value)))
    throw usageError(`--${name} takes ${flag.options?.join(" or ")}.`);
  if (Array.isArray(earlier)) earlier.push(String(value));
  else if (earlier === undefined || (typeof value === "boolean" && earlier === value)) values[name] = value;
  else
    throw usageError(
      typeof value === "boolean" ? `--${name} and --no-${name} cannot go together.` : `--${name} is given twice.`,
    );
}

function unknownFlag(typed: string, flags: ReadonlyMap<string, Flag>): string {
  if (!flags.has(`${typed.slice(2)}-file`)) return `Unknown flag ${typed}.`;
  return `${typed} would show the secret to every process. Use ${typed}-file or ${typed}-stdin.`;
}

/**
 * Strict, where citty's own parser would accept an unknown flag, a missing value or a surplus word in silence.
 * No value is quoted in an error: it may be a secret that was typed in the wrong place.
 */
export function parseArguments(argv: readonly string[], command: Command): Pick<Context, "args" | "rest"> {
  const flags = new Map<string, Flag>(Object.entries({ ...GLOBAL_FLAGS, ...command.args }));
  const values: Values = Object.fromEntries(
    [...flags].filter(([, flag]) => flag.repeatable).map(([name]) => [name, []]),
  );
  const words: string[] = [];
  let rest: string[] = [];
  const remaining = argv.values();
  for (const word of remaining) {
    if (word === "--") rest = [...remaining];
    else if (!/^-\D/.test(word)) words.push(word);
    else {
      const [, typed = "", attached] = /^([^=]*)(?:=(.*))?$/s.exec(word) ?? [];
      const name = flags.has(typed.slice(2)) ? typed.slice(2) : typed.replace(/^--no-/, "");
      const flag = typed.startsWith("--") ? flags.get(name) : undefined;
      const negated = typed !== `--${name}`;
      if (!flag || flag.type === "positional" || (negated && flag.type !== "boolean")) {
        if (!command.lenient) throw usageError(unknownFlag(typed, flags));
        warn(`Ignoring the unknown flag ${typed}.`);
        continue;
      }
      if (flag.type === "boolean" && attached !== undefined) throw usageError(`${typed} takes no value.`);
      const value = flag.type === "boolean" ? !negated : (attached ?? remaining.next().value);
      if (value === undefined || (attached === undefined && String(value).startsWith("--")))
        throw usageError(`${typed} needs a value.`);
      if (command.lenient) values[name] = undefined;
      store(values, name, flag, value);
    }
  }

  if (!command.rest) words.push(...rest.splice(0));
  for (const [name, flag] of flags) {
    if (flag.type === "positional") values[name] = words.shift();
    if (flag.required && values[name] === undefined)
      throw usageError(`Missing ${flag.type === "positional" ? name.toUpperCase() : `--${name}`}.`);
    values[name] ??= flag.default;
  }
  if (words.length > 0 && command.lenient) warn("Ignoring surplus arguments.");
  else if (words.length > 0) throw usageError(command.rest ? `Put ${command.rest} after "--".` : "Too many arguments.");
  return { args: values as Context["args"], rest };
}
