import * as z from "zod/mini";
import { Failure, messageOf } from "../../base/failure.ts";
import { check } from "../../base/schema.ts";
import type { Connection } from "../../gateway/connection.ts";
import { operatorParams } from "../../gateway/protocol.ts";
import { type Context, command, type Flags, option } from "../grammar/command.ts";
import { isTerminal, jsonLine, printFailure } from "../output.ts";
import { stopSignal } from "../signals.ts";
import { findTarget, OPERATOR_SCOPES, parseMode, STANDALONE, TARGET_FLAGS } from "./connect-common.ts";
import { answerStep, showStep, stepSchema } from "./wizard-steps.ts";
import { say, WizardTerminal } from "./wizard-terminal.ts";

const POLL_MS = 250;
const CANCEL_TIMEOUT_MS = 5000;

const FLAGS = {
  ...TARGET_FLAGS,
  mode: option("local|remote", "The kind of set-up to ask the Gateway for (local)"),
  workspace: option("path", "The agent's workspace, on the Gateway's machine"),
} as const satisfies Flags;

const resultSchema = z.object({
  sessionId: z.optional(z.string()),
  done: z.boolean(),
  status: z.optional(z.string()),
  step: z.optional(stepSchema),
  error: z.optional(z.string()),
});

type Result = z.infer<typeof resultSchema>;

export default command({
  ...STANDALONE,
  description: "Answer the Gateway's set-up wizard in this terminal, without the app",
  examples: ["wizard", "wizard --workspace /srv/agent"],
  args: FLAGS,
  async run(context) {
    try {
      const start = {
        mode: parseMode(context.args.mode) ?? "local",
        workspace: context.args.workspace?.trim() || undefined,
      };
      if (!isTerminal(0))
        throw new Failure("usage", "It asks questions, so it needs a terminal. Over SSH, use ssh -t.");
      const connection = await findTarget(context).connect(operatorParams({ scopes: OPERATOR_SCOPES }));
      using _open = { [Symbol.dispose]: connection.close };
      const { status, error } = await converse(context, connection, start);
      if (status === "error" || (error && status !== "cancelled"))
        throw new Failure("wizard_failed", error ?? "The Gateway's wizard failed. See the Gateway's log.");
      say(status === "cancelled" ? "Wizard cancelled." : "Wizard complete.");
      return 0;
    } catch (error) {
      printFailure("wizard", false, "", messageOf(error));
      return 1;
    }
  },
});

/** Resolves with the Gateway's last word. */
async function converse({ json }: Context<typeof FLAGS>, connection: Connection, start: object): Promise<Result> {
  using terminal = new WizardTerminal(AbortSignal.any([stopSignal(), connection.signal]));
  async function call(method: string, params: object): Promise<Result> {
    // A step may install software or wait for a sign-in, so only the heartbeat limits it.
    const payload = await connection.request(method, params, { signal: terminal.signal, timeoutMs: 0 });
    if (json) console.log(jsonLine(payload, 2));
    const result = check(resultSchema, payload);
    if (result.ok) return result.value;
    throw new Failure("gateway_protocol", `The Gateway's answer to ${method} is not understood (${result.problem}).`);
  }

  let result = await call("wizard.start", start);
  const { sessionId } = result;
  try {
    let polled: string | undefined;
    while (!result.done && (result.status ?? "running") === "running") {
      const { step, error } = result;
      say(error);
      let answer: object | undefined;
      if (step && step.executor !== "gateway") {
        showStep(step);
        answer = { stepId: step.id, value: await answerStep(step, terminal) };
      } else if (step && step.id !== polled) showStep(step);
      else await Bun.sleep(POLL_MS);
      polled = step?.id;
      result = await call("wizard.next", { sessionId, answer });
    }
    return result;
  } catch (error) {
    // The Gateway runs one wizard at a time, so one that is left open would block the next.
    await connection.request("wizard.cancel", { sessionId }, { timeoutMs: CANCEL_TIMEOUT_MS }).catch(() => {});
    throw error;
  }
}
