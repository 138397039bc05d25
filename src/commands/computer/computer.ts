import * as z from "zod/mini";
import { codeOf, type Failure, messageOf } from "../../base/failure.ts";
import { isRecord } from "../../base/schema.ts";
import type { Screen } from "../../desktop/desktop.ts";
import { warnStillHeld } from "../../desktop/input-queue.ts";
import { type Command, command, type DeviceContext } from "../command.ts";
import { requirePermission } from "../effects.ts";
import { invalid, unavailable } from "../failure.ts";
import { requireUnlocked } from "../screen/lock.ts";
import type { Action, Actions, ActResult, Call } from "./action.ts";
import { appActions } from "./app-actions.ts";
import { elementActions } from "./element-actions.ts";
import { Observations } from "./observations.ts";
import { Receipts } from "./receipts.ts";
import { screenActions } from "./screen-actions.ts";
import { windowInput } from "./window-input.ts";
import { stale } from "./windows.ts";

/** On the input queue, an execution's name is this and its id. */
const OWNER_PREFIX = "computer.act:";
const MAX_CLOSED_EXECUTIONS = 128;
/** They change nothing, and their results are too large to keep for a repeat. */
const READ_AFRESH = ["get_window_state", "get_accessibility_tree"];
const REFERENCES = ["windowRef", "elementRef", "observationId"];
const PERMISSION_REASONS = { accessibility: "ACCESSIBILITY_REQUIRED", screenRecording: "PERMISSION_MISSING" } as const;
const refused = (message: string): Failure => unavailable("COMPUTER_REFUSED_action_refused", message);
/** The desktop's failures in upstream's words. */
const WIRE_ERRORS: Record<string, (message: string) => Failure> = {
  input_closed: refused,
  input_busy: (message) => unavailable("COMPUTER_HOST_BUSY", message),
  invalid_key: invalid,
  invalid_text: invalid,
  unsupported_key: invalid,
  app_not_found: (message) => invalid(message, "COMPUTER_INVALID_REQUEST"),
  window_not_found: stale,
  element_stale: stale,
  element_unsupported: refused,
  accessibility_unavailable: refused,
  app_unresponsive: refused,
};

const requestSchema = z.looseObject({
  action: z.string(),
  executionId: z.optional(z.string().check(z.minLength(1), z.maxLength(128))),
});

export function computerAct(context: DeviceContext): Command | undefined {
  const { screen, input, apps, elements } = context.desktop;
  if (!screen || !input) return undefined;
  const observations = new Observations();
  const parts = apps && { screen, apps, elements, observations };
  const actions: Actions = {
    ...byTarget(screenActions(screen, input), parts ? windowInput(parts) : {}),
    get_cursor_position: async (_params, call) => ({
      ok: true,
      details: { ...(await call.look(() => input.cursor())) },
    }),
    ...(apps && appActions(apps)),
    ...(parts && elementActions(parts)),
  };
  const hasElements = "set_value" in actions;
  const computerUse = {
    contractVersion: 2,
    provider: { id: "openclaw-mac", label: "OpenClaw", generation: `openclaw-mac:${crypto.randomUUID()}` },
    actions: ["screenshot", ...Object.keys(actions)],
    // Without "window" the agent's tool refuses every windowRef, even that of bring_to_front.
    targets: ["screen", ...(apps ? ["window"] : []), ...(hasElements ? ["element"] : [])],
    deliveryModes: ["foreground"],
    observations: hasElements ? ["image", "accessibility"] : ["image"],
    features: { recording: false, agentCursor: false, multiDisplay: true },
  };
  const computer = new Computer(context, screen, actions, observations);
  const receipts = new Receipts<ActResult>();
  return command({
    name: "computer.act",
    effect: "sends-input",
    schema: requestSchema,
    declares: { computerUse },
    attach: ({ signal }) => signal.addEventListener("abort", () => computer.releaseAll()),
    run(request, { signal, client, idempotencyKey }) {
      const perform = (): Promise<ActResult> => computer.perform(request, signal);
      if (!idempotencyKey || READ_AFRESH.includes(request.action)) return perform();
      return receipts.once(`${client.address} ${idempotencyKey}`, request, perform);
    },
  });
}

/** Each screen action, which gives way to its window form when the params hold a reference. */
function byTarget(onScreen: Actions, inWindow: Actions): Actions {
  const routed = Object.entries(onScreen).map(([name, plain]): [string, Action] => [
    name,
    async (params, call) => {
      const action = isRecord(params) && REFERENCES.some((key) => params[key] !== undefined) ? inWindow[name] : plain;
      if (action) return action(params, call);
      const advice = `Use bring_to_front, then send it without ${REFERENCES.join(", ")}.`;
      throw invalid(`${name} goes to the screen, not to one window. ${advice}`, "COMPUTER_UNSUPPORTED_ACTION");
    },
  ]);
  return Object.fromEntries(routed);
}

/** Runs actions for executions, each of which is one run of the agent. */
class Computer {
  private closed: string[] = [];

  constructor(
    private readonly context: DeviceContext,
    private readonly screen: Screen,
    private readonly actions: Actions,
    private readonly observations: Observations,
  ) {}

  async perform(request: z.infer<typeof requestSchema>, signal: AbortSignal): Promise<ActResult> {
    const { action: name, executionId = "" } = request;
    if (name === "__close_execution") return this.close(executionId);
    if (this.closed.includes(executionId)) throw executionClosed();
    const action = Object.hasOwn(this.actions, name) ? this.actions[name] : undefined;
    if (!action) {
      throw invalid(`the actions here are ${Object.keys(this.actions).join(", ")}.`, "COMPUTER_UNSUPPORTED_ACTION");
    }
    return action(request, this.callFor(executionId, signal)).catch((error: unknown) => {
      throw WIRE_ERRORS[codeOf(error) ?? ""]?.(messageOf(error)) ?? error;
    });
  }

  releaseAll(): void {
    this.observations.replace(undefined);
    const reason = unavailable("COMPUTER_STALE_OBSERVATION", "the connection ended. Take a new screenshot.");
    this.context.inputQueue.release(reason, (owner) => owner.startsWith(OWNER_PREFIX)).catch(warnStillHeld);
  }

  private async close(executionId: string): Promise<ActResult> {
    // Calls without an id share one execution, which stays open.
    if (executionId) this.closed = [executionId, ...this.closed].slice(0, MAX_CLOSED_EXECUTIONS);
    this.observations.close(executionId);
    await this.context.inputQueue.release(executionClosed(), (owner) => owner === OWNER_PREFIX + executionId);
    return { ok: true };
  }

  private callFor(executionId: string, signal: AbortSignal): Call {
    const { desktop, inputQueue } = this.context;
    const need: Call["need"] = (permission) => requirePermission(desktop, permission, PERMISSION_REASONS[permission]);
    return {
      executionId,
      signal,
      need,
      look: (work) => requireUnlocked(this.screen).then(work),
      act: (work) =>
        inputQueue.run({ signal, owner: OWNER_PREFIX + executionId }, async (hands) => {
          await Promise.all([need("accessibility"), requireUnlocked(this.screen)]);
          return work(hands);
        }),
    };
  }
}

function executionClosed(): Failure {
  return unavailable("COMPUTER_EXECUTION_CLOSED", "this execution has ended. Start another.");
}
