import * as z from "zod/mini";
import { codeOf, messageOf } from "../../base/failure.ts";
import { isRecord } from "../../base/schema.ts";
import { warnStillHeld } from "../../desktop/input-queue.ts";
import { type Command, command, type DeviceContext } from "../command.ts";
import { requirePermission, requireSwitchedOn } from "../effects.ts";
import { invalid, unavailable } from "../failure.ts";
import { requireUnlocked } from "../screen/lock.ts";
import type { Action, Actions, ActResult, Call } from "./action.ts";
import { appActions } from "./app-actions.ts";
import { elementActions } from "./element-actions.ts";
import { Observations } from "./observations.ts";
import { Receipts } from "./receipts.ts";
import { screenActions } from "./screen-actions.ts";
import { windowInput } from "./window-input.ts";
import { malformed, stale } from "./windows.ts";

/** On the input queue, an execution's name is this and its id. */
const OWNER_PREFIX = "computer.act:";
const MAX_CLOSED_EXECUTIONS = 128;
/** They change nothing, and their results are too large to keep for a repeat. */
const READ_AFRESH = ["get_window_state", "get_accessibility_tree"];
const REFERENCES = ["windowRef", "elementRef", "observationId"];
const PERMISSION_REASONS = { accessibility: "ACCESSIBILITY_REQUIRED", screenRecording: "PERMISSION_MISSING" } as const;
const refused = (message: string): Error => unavailable("COMPUTER_REFUSED_action_refused", message);
const executionClosed = () => unavailable("COMPUTER_EXECUTION_CLOSED", "this execution has ended. Start another.");
/** The desktop's failures in upstream's words. */
const WIRE_ERRORS: Record<string, (message: string) => Error> = {
  input_closed: refused,
  input_busy: (message) => unavailable("COMPUTER_HOST_BUSY", message),
  invalid_key: invalid,
  invalid_text: invalid,
  unsupported_key: invalid,
  app_not_found: malformed,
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

export function computerAct({ desktop, inputQueue, settings }: DeviceContext): Command | undefined {
  const { screen, input, apps, elements } = desktop;
  if (!screen || !input) return undefined;
  const need: Call["need"] = async (permission) => {
    if (permission === "screenRecording") requireSwitchedOn({ settings }, "reads-screen");
    await requirePermission(desktop, permission, PERMISSION_REASONS[permission]);
  };
  const unlocked = (): Promise<void> => requireUnlocked(screen);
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
  const receipts = new Receipts<ActResult>();
  /** An execution is one run of the agent. */
  let closedExecutions: string[] = [];

  async function perform(request: z.infer<typeof requestSchema>, signal: AbortSignal): Promise<ActResult> {
    const { action: name, executionId = "" } = request;
    const owner = OWNER_PREFIX + executionId;
    if (name === "__close_execution") {
      // Calls without an id share one execution, which stays open.
      if (executionId) closedExecutions = [executionId, ...closedExecutions].slice(0, MAX_CLOSED_EXECUTIONS);
      observations.close(executionId);
      await inputQueue.release(executionClosed(), (other) => other === owner);
      return { ok: true };
    }
    if (closedExecutions.includes(executionId)) throw executionClosed();
    const action = Object.hasOwn(actions, name) && actions[name];
    if (!action)
      throw invalid(`the actions here are ${Object.keys(actions).join(", ")}.`, "COMPUTER_UNSUPPORTED_ACTION");
    const act: Call["act"] = (work) =>
      inputQueue.run({ signal, owner }, (hands) =>
        Promise.all([need("accessibility"), unlocked()]).then(() => work(hands)),
      );
    const call: Call = { executionId, signal, need, act, look: (work) => unlocked().then(work) };
    return action(request, call).catch((error: unknown) => {
      throw WIRE_ERRORS[codeOf(error) ?? ""]?.(messageOf(error)) ?? error;
    });
  }

  function releaseAll(): void {
    observations.replace(undefined);
    const reason = unavailable("COMPUTER_STALE_OBSERVATION", "the connection ended. Take a new screenshot.");
    inputQueue.release(reason, (owner) => owner.startsWith(OWNER_PREFIX)).catch(warnStillHeld);
  }

  return command({
    name: "computer.act",
    effect: "sends-input",
    schema: requestSchema,
    declares: { computerUse },
    attach: ({ signal }) => signal.addEventListener("abort", releaseAll),
    run(request, { signal, client, idempotencyKey }) {
      if (!idempotencyKey || READ_AFRESH.includes(request.action)) return perform(request, signal);
      return receipts.once(`${client.address} ${idempotencyKey}`, request, () => perform(request, signal));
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
