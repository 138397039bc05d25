import { constants } from "node:os";
import { codeOf } from "../base/failure.ts";
import { sandboxHint } from "../confine/hint.ts";
import type { RunRequest } from "../policy/request.ts";
import { type RunOptions, type RunResult, runCommand } from "../process/run.ts";
import type { Launch } from "./authorizer.ts";
import type { Judge } from "./judge.ts";
import { launchFailure, type RunPayload } from "./outcome.ts";

const TIMEOUT_EXIT_CODE = 124;
export const CANCELLED =
  "The owner of this machine cancelled the command while it ran. It may have done part of its work.";

export type Hooks = Pick<RunOptions, "signal" | "onOutput" | "onSpawn">;

/** Starts what has been authorized: after a checkpoint, and confined or not. */
export class Launcher {
  constructor(
    private readonly judge: Judge,
    readonly notify: (title: string, body: string) => void,
  ) {}

  async run(request: RunRequest, launch: Launch, hooks: Hooks): Promise<RunPayload> {
    try {
      // A checkpoint or a locked audit may have taken seconds.
      launch.checkBinding?.();
      return payloadOf(await this.spawn(request, launch, [], hooks));
    } catch (error) {
      const launchError = codeOf(error);
      if (hooks.signal.aborted || !launchError || !(launchError in constants.errno)) throw error;
      return launchFailure(launchError);
    }
  }

  async stop(): Promise<void> {
    await this.judge.confinement.stop();
  }

  private async spawn(
    request: RunRequest,
    launch: Launch,
    failed: readonly { folder: string; reason: string }[],
    hooks: Hooks,
  ): Promise<RunResult> {
    const { argv, cwd, env, folder } = launch;
    const options = { argv, cwd, env, timeoutMs: request.timeoutMs, ...hooks };
    if (!launch.confined) return runCommand(options);
    const { sandbox, places } = await this.judge.confinement.load();
    const limits = places.limits(request.agentId, failed.length > 0 ? failed.map((each) => each.folder) : undefined);
    const result = await sandbox.run(options, limits);
    const hint = sandboxHint(result, { cwd, folder, limits });
    if (!hint) return result;
    const causes = failed.map((each) => `${each.folder} is read-only while it has no checkpoint: ${each.reason}\n`);
    const added = `${/[^\n]$/.test(result.stderr) ? "\n" : ""}${causes.join("")}${hint.trimEnd()}\n`;
    await hooks.onOutput?.("stderr", Buffer.from(added));
    return { ...result, stderr: result.stderr + added };
  }
}

function payloadOf({ exitCode, signal, timedOut, cancelled, stdout, stderr }: RunResult): RunPayload {
  if (timedOut) return { exitCode: TIMEOUT_EXIT_CODE, timedOut, success: false, stdout, stderr };
  // It did run, so this is no refusal, and the caller gets what it printed.
  if (cancelled) return { timedOut, success: false, stdout, stderr, signal: signal ?? "SIGTERM", error: CANCELLED };
  return { exitCode, timedOut, success: exitCode === 0, stdout, stderr, signal };
}
