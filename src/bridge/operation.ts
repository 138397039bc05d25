import * as z from "zod/mini";
import type { Effect } from "../commands/effects.ts";
import type { Hands } from "../desktop/input-queue.ts";
import type { Case } from "./codec.ts";

export type Grant = "screenRecording" | "accessibility";

export interface Call {
  signal: AbortSignal;
  /** Runs `action` in its turn in the input queue, on an unlocked screen. */
  act<T>(action: (hands: Hands) => Promise<T>): Promise<T>;
}

export interface Traits {
  /** In alphabetical order, since the first one missing is reported. */
  needs?: Grant[];
  /** It moves the focus, though it needs no permission. */
  acts?: true;
  /** The minor version that introduced it. */
  since?: number;
}

export interface Operation<Payload = unknown> extends Traits {
  schema: z.ZodMiniType<Payload>;
  /** Giving no case replies "ok". */
  run(payload: Payload, call: Call): Promise<Case | undefined> | Promise<void> | Case | undefined;
}

export type Operations = Record<string, Operation>;

export function effectOf({ needs = [], acts }: Traits): Effect {
  if (needs.includes("screenRecording")) return "reads-screen";
  return acts || needs.length > 0 ? "uses-apps" : "reads-setup";
}

export const NO_PAYLOAD = z.unknown();

export function operation<T>(traits: Traits, schema: z.ZodMiniType<T>, run: Operation<T>["run"]): Operation {
  return { ...traits, schema, run };
}
