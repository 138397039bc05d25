import { codeOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import type { RunPayload } from "../ipc/exec-wire.ts";
import { Refusal } from "../policy/refusal.ts";
import type { RunRequest } from "../policy/request.ts";
import { type RunOptions, runCommand } from "../process/run.ts";
import { type Abilities, Clearance, type Launch } from "./clearance.ts";
import { asRefusal, type Judge } from "./judge.ts";

const TIMEOUT_EXIT_CODE = 124;

export type Caller = Pick<RunOptions, "signal" | "onOutput">;

/** Runs a request that has been cleared. */
export class Executor {
  private readonly clearance: Clearance;

  constructor(
    judge: Judge,
    private readonly abilities: Abilities = {},
  ) {
    this.clearance = new Clearance(judge, abilities);
  }

  /** A command that fails is a result. One that does not start because of policy is a Refusal. */
  async run(request: RunRequest, caller: Caller): Promise<RunPayload> {
    try {
      const signal = this.abilities.unlessPaused?.(caller.signal) ?? caller.signal;
      return await spawn(await this.clearance.clear(request, signal), request.timeoutMs, { ...caller, signal });
    } catch (cause) {
      const error = asRefusal(cause);
      // The arguments may hold a secret, so only the program is logged.
      if (error instanceof Refusal)
        log.info(`Refused ${request.command.words[0]?.value} (${error.code}): ${error.detail}`);
      throw error;
    }
  }
}

async function spawn({ argv, cwd, env }: Launch, timeoutMs: number | undefined, caller: Caller): Promise<RunPayload> {
  try {
    const { exitCode, signal, timedOut, stdout, stderr } = await runCommand({ argv, cwd, env, timeoutMs, ...caller });
    if (timedOut) return { exitCode: TIMEOUT_EXIT_CODE, timedOut, success: false, stdout, stderr };
    return { exitCode, timedOut, success: exitCode === 0, stdout, stderr, signal };
  } catch (error) {
    const launchError = codeOf(error);
    if (caller.signal.aborted || !launchError?.startsWith("E")) throw error;
    return launchFailure(launchError);
  }
}

export function launchFailure(launchError: string): RunPayload {
  const error = `Command failed during launch or output capture (${launchError})`;
  return { timedOut: false, success: false, stdout: "", stderr: "", error, launchError };
}
