import { constants } from "node:os";
import { codeOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import { isWithin } from "../base/paths.ts";
import { sandboxHint } from "../confine/hint.ts";
import type { RunRequest } from "../policy/request.ts";
import { type RunOptions, type RunResult, runCommand } from "../process/run.ts";
import { valuesOf } from "../shell/word.ts";
import type { Checkpoint, Checkpoints } from "../undo/checkpoints.ts";
import type { Launch } from "./authorizer.ts";
import type { Judge } from "./judge.ts";
import { launchFailure, type RunPayload } from "./outcome.ts";

const TIMEOUT_EXIT_CODE = 124;
export const CANCELLED =
  "The owner of this machine cancelled the command while it ran. It may have done part of its work.";

export type Hooks = Pick<RunOptions, "signal" | "onOutput" | "onSpawn" | "onInput" | "onBackground" | "takeTurn">;

type Recorded = Checkpoint & { folders: readonly string[] };

/** Starts what has been authorized: after a checkpoint, and confined or not. */
export class Launcher {
  private checkpoints: Promise<Checkpoints> | undefined;
  /** The folders whose last checkpoint failed, so that the owner is told once. */
  private unprotected = new Set<string>();

  constructor(
    private readonly judge: Judge,
    private readonly notify: (title: string, body: string) => void,
  ) {}

  async run(request: RunRequest, launch: Launch, hooks: Hooks): Promise<RunPayload> {
    await using _starting = launch.confined ? await (await this.judge.confinement.load()).sandbox.prepare() : undefined;
    const checkpoint = await this.checkpoint(request, launch, hooks.signal);
    try {
      // A checkpoint or a locked audit may have taken seconds.
      launch.checkBinding?.();
      return payloadOf(await this.spawn(request, launch, checkpoint ? this.unrecorded(checkpoint) : [], hooks));
    } catch (error) {
      const launchError = codeOf(error);
      if (hooks.signal.aborted || !launchError || !(launchError in constants.errno)) throw error;
      return launchFailure(launchError);
    } finally {
      await checkpoint?.end();
    }
  }

  async stop(): Promise<void> {
    await Promise.all([this.judge.confinement.stop(), this.checkpoints?.then((checkpoints) => checkpoints.stop())]);
  }

  private unrecorded({ folders, failed }: Recorded): Checkpoint["failed"] {
    const later = this.judge.state.folders.allowed().filter((path) => !folders.some((each) => isWithin(path, each)));
    return [...failed, ...later.map((folder) => ({ folder, reason: "it was allowed after this command was sent" }))];
  }

  private async spawn(
    request: RunRequest,
    launch: Launch,
    failed: Checkpoint["failed"],
    hooks: Hooks,
  ): Promise<RunResult> {
    const { argv, cwd, env, folder } = launch;
    const options = { argv, cwd, env, timeoutMs: request.timeoutMs, ...hooks };
    if (!launch.confined) return runCommand(options);
    const { sandbox, places } = await this.judge.confinement.load();
    const limits = places.limits(request.agentId, failed.length > 0 ? failed.map((each) => each.folder) : undefined);
    const result = await sandbox.run(options, limits);
    const hint = sandboxHint(result, {
      cwd: folder,
      limits,
      folderToOffer: () => places.folderToOffer(folder, request.agentId),
    });
    if (!hint) return result;
    const causes = failed.map((each) => `${each.folder} is read-only while it has no checkpoint: ${each.reason}\n`);
    const added = `${/[^\n]$/.test(result.stderr) ? "\n" : ""}${causes.join("")}${hint.trimEnd()}\n`;
    await hooks.onOutput?.("stderr", Buffer.from(added));
    return { ...result, stderr: result.stderr + added };
  }

  async checkpoint(
    request: RunRequest,
    { cwd }: Pick<Launch, "cwd">,
    signal: AbortSignal,
  ): Promise<Recorded | undefined> {
    const { state, confinement } = this.judge;
    if (request.runAs === "owner" || !state.settings.current()["undo.enabled"]) return undefined;
    const folders = state.folders.allowed();
    if (folders.length === 0) return undefined;
    this.checkpoints ??= import("../undo/checkpoints.ts").then(({ Checkpoints }) => new Checkpoints(state));
    const skip = (await confinement.load()).places.hidden();
    const about = {
      command: valuesOf(request.command.words),
      cwd,
      agent: request.agentName,
      session: request.sessionKey,
      skip,
    };
    const checkpoint = await (await this.checkpoints).begin(folders, about, signal);
    for (const { folder, reason } of checkpoint.failed.filter((each) => !this.unprotected.has(each.folder))) {
      const problem = `Changes in ${folder} cannot be undone, so confined commands cannot write there: ${reason}`;
      log.warn(problem);
      state.audit.record({ kind: "refusal", origin: "app", cwd: folder, verdict: "deny", reason: problem });
      this.notify("No checkpoint", problem);
    }
    this.unprotected = new Set(checkpoint.failed.map(({ folder }) => folder));
    return { ...checkpoint, folders };
  }
}

function payloadOf({ exitCode, signal, timedOut, cancelled, stdout, stderr }: RunResult): RunPayload {
  if (timedOut) return { exitCode: TIMEOUT_EXIT_CODE, timedOut, success: false, stdout, stderr };
  // It did run, so this is no refusal, and the caller gets what it printed.
  if (cancelled) return { timedOut, success: false, stdout, stderr, signal: signal ?? "SIGTERM", error: CANCELLED };
  return { exitCode, timedOut, success: exitCode === 0, stdout, stderr, signal };
}
