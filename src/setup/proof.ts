import * as z from "zod/mini";
import { Failure, messageOf } from "../base/failure.ts";
import { explainCommand } from "../diagnose/policy.ts";
import type { Connection } from "../gateway/connection.ts";
import { GatewayError } from "../gateway/errors.ts";
import { agentArgv } from "../shell/command.ts";
import type { Administrator } from "./administrator.ts";
import { appStatus, POLL_MS, type Run, type Step } from "./step.ts";

/** The Gateway fails calls to a node that has only just connected. */
const SETTLE_MS = 10_000;
const CALL_TIMEOUT_MS = 30_000;
/** Nobody is asked whether the agent may change this folder. */
const CWD = "/";

const ranSchema = z.object({
  payload: z.object({ stdout: z.string(), stderr: z.string(), error: z.nullish(z.string()) }),
});

async function invoke({ signal }: Run, gateway: Connection, call: object): Promise<unknown> {
  const deadline = performance.now() + SETTLE_MS;
  for (;;) {
    try {
      const params = { ...call, timeoutMs: CALL_TIMEOUT_MS, idempotencyKey: crypto.randomUUID() };
      return await gateway.request("node.invoke", params, { signal, timeoutMs: 2 * CALL_TIMEOUT_MS });
    } catch (error) {
      if (!(error instanceof GatewayError)) throw error;
      if (performance.now() > deadline) throw failed(messageOf(error));
      await Bun.sleep(4 * POLL_MS);
    }
  }
}

function failed(cause: string): Failure {
  return new Failure("setup_failed", `A command sent through the Gateway failed: ${cause}\nRun "openclaw-mac doctor".`);
}

/** Has the Gateway run a harmless command here as the agent. It never makes the owner answer a prompt. */
export async function prove(run: Run, administrator: Administrator, nodeId: string, agentId: string): Promise<Step> {
  const gateway = await administrator.connect(await appStatus(run));
  if (!gateway) {
    const detail = 'Setup has no right to send a command. Ask the agent to run one, and see "openclaw-mac audit".';
    return { name: "proof", status: "skipped", detail };
  }
  const word = `setup-${crypto.randomUUID().slice(0, 8)}`;
  const command = agentArgv(`echo ${word}`, process.platform);
  const { verdict } = await explainCommand(run.state, { command, cwd: CWD }, agentId);
  if (verdict !== "allow") {
    await invoke(run, gateway, { nodeId, command: "system.which", params: { bins: ["sh"] } });
    return {
      name: "proof",
      status: "ok",
      detail: "The Gateway reached this computer. The policy lets no test command run.",
    };
  }
  const params = { command, cwd: CWD, agentId, suppressNotifyOnExit: true };
  const { stdout, stderr, error } = ranSchema.parse(
    await invoke(run, gateway, { nodeId, command: "system.run", params }),
  ).payload;
  if (!stdout.includes(word)) throw failed(error || stderr.trim() || "it printed nothing");
  return { name: "proof", status: "ok", detail: "A command sent through the Gateway ran here." };
}
