import { parseArgs } from "node:util";
import { Failure } from "../src/base/failure.ts";
import { DISPLAY_PROGRAMS } from "../test/support/display.ts";
import type { Program } from "../test/support/harness/debian-packages.ts";

export const PROGRAMS: Program[] = [
  "ssh",
  "/usr/sbin/sshd",
  "ps",
  "unshare",
  "mount",
  ...DISPLAY_PROGRAMS,
  "/usr/share/doc/libfaketime",
];

/** A user namespace would not do: there "/" seems to belong to a stranger, and the app refuses to listen below it. */
export const CAN_MOUNT = process.geteuid?.() === 0;

export interface Options {
  seed: number;
  /** No round starts after this long. */
  seconds: number;
  short: boolean;
}

export function readOptions(args: string[]): Options {
  const options = { seed: { type: "string" }, seconds: { type: "string" }, short: { type: "boolean" } } as const;
  const { seed, seconds, short = false } = parseArgs({ args, options }).values;
  if (short && seconds !== undefined) throw new Failure("usage", "Give --seconds or --short, not both.");
  return { seed: wholeNumber("seed", seed) ?? 1, seconds: wholeNumber("seconds", seconds) ?? Infinity, short };
}

function wholeNumber(flag: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new Failure("usage", `--${flag} takes a whole number from 1 to 999999999.`);
  return Number(text);
}
