import * as z from "zod/mini";
import { codeOf, type Failure, messageOf } from "../../../base/failure.ts";
import type { Screen } from "../../../desktop/desktop.ts";
import { warnStillHeld } from "../../../desktop/input-queue.ts";
import { type NodeCommand, nodeCommand } from "../../command.ts";
import { type DeviceContext, invalid, requirePermission, unavailable } from "../context.ts";
import { requireUnlocked } from "../screen-lock.ts";
import type { Actions, ActResult, Call } from "./action.ts";
import { appActions } from "./app-actions.ts";
import { Receipts } from "./receipts.ts";
import { screenActions } from "./screen-actions.ts";

/** On the input queue, an execution's name is this and its id. */
const OWNER_PREFIX = "computer.act:";
const MAX_CLOSED_EXECUTIONS = 128;
/** The desktop's failures in upstream's words. */
const WIRE_ERRORS: Record<string, (message: string) => Failure> = {
  input_closed: (message) => unavailable("COMPUTER_REFUSED_action_refused", message),
  input_busy: (message) => unavailable("COMPUTER_HOST_BUSY", message),
  invalid_key: invalid,
  invalid_text: invalid,
  unsupported_key: invalid,
  app_not_found: (message) => invalid(message, "COMPUTER_INVALID_REQUEST"),
  window_not_found: (message) => invalid(message, "COMPUTER_STALE_OBSERVATION"),
};

const requestSchema = z.looseObject({
  action: z.string(),
  executionId: z.optional(z.string().check(z.minLength(1), z.maxLength(128))),
});

export function computerCommands(context: DeviceContext): NodeCommand[] {
  const { screen, input, apps } = context.desktop;
  if (!screen || !input) return [];
  const actions: Actions = {
    ...screenActions(screen, input),
    get_cursor_position: async (_params, call) => ({
      ok: true,
      details: { ...(await call.look(() => input.cursor())) },
    }),
    ...(apps && appActions(apps)),
  };
  const computerUse = {
    contractVersion: 2,
    provider: { id: "openclaw-mac", label: "OpenClaw", generation: `openclaw-mac:${crypto.randomUUID()}` },
    actions: ["screenshot", ...Object.keys(actions)],
    // Without "window" the agent's tool refuses every windowRef, even that of bring_to_front.
    targets: apps ? ["screen", "window"] : ["screen"],
    deliveryModes: ["foreground"],
    observations: ["image"],
    features: { recording: false, agentCursor: false, multiDisplay: true },
  };
  const computer = new Computer(context, screen, actions);
  const receipts = new Receipts<ActResult>();
  const command = nodeCommand("computer.act", "computer", requestSchema, (request, invocation) => {
    const { signal, endpoint, idempotencyKey } = invocation;
    const perform = (): Promise<ActResult> => computer.perform(request, signal);
    if (!idempotencyKey) return perform();
    return receipts.once(`${endpoint.farEnd ?? endpoint.url} ${idempotencyKey}`, request, perform);
  });
  return [
    {
      ...command,
      offered: () => context.settings()["computer.enabled"],
      declares: () => ({ computerUse }),
      attach: ({ signal }) => signal.addEventListener("abort", () => computer.releaseAll()),
    },
  ];
}

/** Runs actions for executions, each of which is one run of the agent. */
class Computer {
  private closed: string[] = [];

  constructor(
    private readonly context: DeviceContext,
    private readonly screen: Screen,
    private readonly actions: Actions,
  ) {}

  async perform(request: z.infer<typeof requestSchema>, signal: AbortSignal): Promise<ActResult> {
    const { action: name, executionId = "" } = request;
    if (name === "__close_execution") return this.close(executionId);
    if (!this.context.settings()["computer.enabled"]) {
      throw unavailable("COMPUTER_DISABLED", "on that computer, run: openclaw-mac settings set computer.enabled true");
    }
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
    const reason = unavailable("COMPUTER_STALE_OBSERVATION", "the connection ended. Take a new screenshot.");
    this.context.inputQueue.release(reason, (owner) => owner.startsWith(OWNER_PREFIX)).catch(warnStillHeld);
  }

  private async close(executionId: string): Promise<ActResult> {
    // Calls without an id share one execution, which stays open.
    if (executionId) this.closed = [executionId, ...this.closed].slice(0, MAX_CLOSED_EXECUTIONS);
    await this.context.inputQueue.release(executionClosed(), (owner) => owner === OWNER_PREFIX + executionId);
    return { ok: true };
  }

  private callFor(executionId: string, signal: AbortSignal): Call {
    const { desktop, inputQueue } = this.context;
    return {
      look: (work) => requireUnlocked(this.screen).then(work),
      act: (work) =>
        inputQueue.run({ signal, owner: OWNER_PREFIX + executionId }, async (hands) => {
          const permitted = requirePermission(desktop, "accessibility", "ACCESSIBILITY_REQUIRED");
          await Promise.all([permitted, requireUnlocked(this.screen)]);
          return work(hands);
        }),
    };
  }
}

function executionClosed(): Failure {
  return unavailable("COMPUTER_EXECUTION_CLOSED", "this execution has ended. Start another.");
}
