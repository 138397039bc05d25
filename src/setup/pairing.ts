import type { AppStatus } from "../api/control-wire.ts";
import { Failure } from "../base/failure.ts";
import { approveRequestOf } from "../gateway/administrator.ts";
import { GatewayError } from "../gateway/errors.ts";
import type { Administrator } from "./administrator.ts";
import { appStatus, POLL_MS, type Run, type Step } from "./step.ts";

/** Longer than the app's pause between attempts, so that a passing failure is not reported. */
const FAILURE_GRACE_MS = 6000;
const QUIET_MS = 3000;

function failureOf({ primary: { connection }, node }: AppStatus): string | undefined {
  if (node?.approveCommand || connection.state === "connecting") return undefined;
  if (connection.state === "disconnected") return 'The app is paused. Run "openclaw-mac resume".';
  return connection.error ?? node?.error;
}

/** False without the right to approve. */
async function approveOwn(administrator: Administrator, status: AppStatus): Promise<boolean> {
  const connection = await administrator.connect(status);
  const id = status.node?.id;
  if (!connection || !id) return connection !== undefined;
  for (const queue of ["device", "node"] as const) {
    await approveRequestOf(connection, queue, id).catch((error: unknown) => {
      // The app replaces its request when it connects again, and approves it itself on a Gateway that it started.
      if (!(error instanceof GatewayError && /unknown requestId/i.test(error.remote.message))) throw error;
    });
  }
  return true;
}

/** Waits until the app serves as an approved node. */
export async function pair(run: Run, administrator: Administrator): Promise<Step & { nodeId: string }> {
  const startedAt = performance.now();
  let hopefulAt = startedAt;
  let approved = false;
  let told: string | undefined;
  for (;;) {
    const status = await appStatus(run);
    const { id, state, approveCommand, advice: notes } = status.node ?? {};
    if (id && state === "connected" && !approveCommand)
      return { name: "pairing", status: approved ? "changed" : "ok", detail: `Node ${id}.`, notes, nodeId: id };

    const failure = failureOf(status);
    if (!failure) hopefulAt = performance.now();
    else if (performance.now() - hopefulAt > FAILURE_GRACE_MS)
      throw new Failure("setup_failed", `${failure}\nThen run setup again.`);

    approved ||= approveCommand !== undefined;
    const manual = approveCommand && !(await approveOwn(administrator, status));
    const notice = manual
      ? `Waiting for approval. On the Gateway's machine, run: ${administrator.approveCommand ?? approveCommand}`
      : "Waiting for the Gateway.";
    if (notice !== told && (manual || (!told && performance.now() - startedAt > QUIET_MS))) {
      run.tell(notice);
      told = notice;
    }
    if (performance.now() - startedAt > run.timeoutMs)
      throw new Failure("setup_failed", `Time is up. ${failure ?? notice}\nThen run setup again.`);
    await Bun.sleep(POLL_MS);
  }
}
