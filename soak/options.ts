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

const HALVES = ["faults", "crowd"] as const;

export interface Options {
  seed: number;
  /** No round starts after this long, or after this many. */
  seconds: number;
  rounds: number;
  short: boolean;
  /** Has this many served as fast as they can be, with stand-ins for the Gateway. */
  requests?: number;
  only?: (typeof HALVES)[number];
}

export function readOptions(args: string[]): Options {
  const text = { type: "string" } as const;
  const options = {
    seed: text,
    seconds: text,
    rounds: text,
    requests: text,
    only: text,
    short: { type: "boolean" },
  } as const;
  const { values } = parseArgs({ args, options });
  const [form, another] = (["seconds", "requests", "short"] as const).filter((flag) => flag in values);
  if (another) throw new Failure("usage", `Give --${form} or --${another}, not both.`);
  const only = HALVES.find((half) => half === values.only);
  if (only !== values.only) throw new Failure("usage", `--only takes ${HALVES.join(" or ")}.`);
  return {
    seed: wholeNumber("seed", values.seed) ?? 1,
    seconds: wholeNumber("seconds", values.seconds) ?? Infinity,
    rounds: wholeNumber("rounds", values.rounds) ?? Infinity,
    short: values.short ?? false,
    requests: wholeNumber("requests", values.requests),
    only,
  };
}

/** Room for the audit at its limit, and for the projects and their checkpoints. */
export function diskBytes({ requests = 0 }: Pick<Options, "requests">): number {
  return 128 * 1024 * 1024 + 256 * requests;
}

function wholeNumber(flag: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new Failure("usage", `--${flag} takes a whole number from 1 to 999999999.`);
  return Number(text);
}
