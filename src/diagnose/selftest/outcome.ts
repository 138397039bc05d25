import type { Outcome } from "../../api/admin-wire.ts";
import { codeOf, Failure, messageOf } from "../../base/failure.ts";

/** Gives what it saw, or throws what went wrong. */
export type Check = () => string | Promise<string>;

export function ensure(holds: unknown, problem: string): asserts holds {
  if (!holds) throw new Failure("check_failed", problem);
}

export function skip(reason: string): never {
  throw new Failure("check_skipped", reason);
}

export async function outcomeOf(check: Check): Promise<Outcome> {
  try {
    return { status: "passed", detail: await check() };
  } catch (error) {
    return { status: codeOf(error) === "check_skipped" ? "skipped" : "failed", detail: messageOf(error) };
  }
}
