import type * as z from "zod/mini";
import { check } from "../../base/schema.ts";
import type { UiElement } from "../../desktop/desktop.ts";
import type { Hands } from "../../desktop/input-queue.ts";
import { invalid } from "../failure.ts";

export type ElementRow = Pick<UiElement, "role" | "label" | "value" | "bounds">;

/** Upstream's schema for it is closed: anything of our own goes in `details`. */
export interface ActResult {
  ok: boolean;
  effect?: "confirmed" | "unverifiable" | "suspected_noop";
  escalation?: { recommended: "window-pixel" | "foreground" | "desktop"; reasonCode: string };
  observation?: {
    kind: "window";
    observationId: string;
    base64?: string;
    format?: "png";
    width?: number;
    height?: number;
    elements?: (ElementRow & { elementRef: string })[];
  };
  details?: Record<string, unknown>;
}

/** Nothing was done, and the agent is told what to try instead. */
export function escalate(recommended: "window-pixel" | "foreground" | "desktop", reasonCode: string): ActResult {
  return { ok: false, effect: "suspected_noop", escalation: { recommended, reasonCode } };
}

export interface Call {
  readonly executionId: string;
  readonly signal: AbortSignal;
  need(permission: "accessibility" | "screenRecording"): Promise<void>;
  /** Runs `work`, which changes nothing, at once if the screen is unlocked. */
  look<T>(work: () => Promise<T>): Promise<T>;
  /** Runs `work` in its turn on the input queue, if the screen is then unlocked and control is permitted. */
  act<T>(work: (hands: Hands) => Promise<T>): Promise<T>;
}

export type Action = (params: unknown, call: Call) => Promise<ActResult>;
/** By the names that the descriptor lists. */
export type Actions = Record<string, Action>;

export function action<Params>(
  schema: z.ZodMiniType<Params>,
  run: (params: Params, call: Call) => Promise<ActResult>,
): Action {
  return async (params, call) => {
    const checked = check(schema, params);
    if (!checked.ok) throw invalid(checked.problem);
    return run(checked.value, call);
  };
}
