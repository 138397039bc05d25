import { existsSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import { asRefusal } from "../policy/as-refusal.ts";
import { Refusal } from "../policy/refusal.ts";
import { type RunRequest, readRunRequest } from "../policy/request.ts";
import type { OutputStream, RunOptions } from "../process/run.ts";
import { type Background, endBackground } from "../process/session.ts";
import type { Audit } from "../state/audit/audit.ts";
import type { AuditEnd, Source } from "../state/audit/record.ts";
import { CONFINED } from "../state/audit/table.ts";
import type { Checkpoint } from "../undo/checkpoints.ts";
import { type Abilities, type Asker, Authorizer, type Launch } from "./authorizer.ts";
import type { Judge } from "./judge.ts";
import { CANCELLED, Launcher } from "./launcher.ts";
import { aboutRun, launchFailure, type Query, type RunPayload } from "./outcome.ts";
import { Preparer } from "./prepare.ts";

export interface Caller extends Pick<RunOptions, "signal" | "onOutput" | "onInput" | "takeTurn">, Asker {
  source?: Source;
}

/** Told of each command just before its spawn. `cancel` ends its session, and is false if it had already exited. */
export type RunWatcher = (run: { request: RunRequest; launch: Launch; cancel(): Promise<boolean> }) => {
  /** Sees all output as it comes. The bytes are valid only during the call. */
  output(stream: OutputStream, bytes: Uint8Array): void;
  /** Without a result when the command was cut short. */
  end(result: RunPayload | undefined, background: Background | undefined): void;
};

/** Prepares, authorizes and runs requests, all with the search path of this one process. */
export class Executor {
  readonly audit: Audit;
  private readonly authorizer: Authorizer;
  private readonly preparer: Preparer;
  private readonly launcher: Launcher;

  constructor(
    protected readonly judge: Judge,
    private readonly abilities: Abilities = {},
    private readonly watch?: RunWatcher,
  ) {
    this.audit = judge.state.audit;
    this.authorizer = new Authorizer(judge, abilities);
    this.preparer = new Preparer(judge, abilities.ask && (abilities.canAsk ?? (() => true)));
    this.launcher = new Launcher(judge, (title, body) => abilities.notify?.(title, body));
  }

  async answer(query: Query, signal: AbortSignal): Promise<object> {
    if (query.kind === "which") return { bins: locate(query.names, this.judge.searchPath()) };
    return this.preparer.prepare(readRunRequest(query.params), query.params, signal).catch((error: unknown) => {
      throw asRefusal(error);
    });
  }

  /** A command that fails is a result. One that does not start because of policy is a Refusal. */
  async run(request: RunRequest, { source = { origin: "app" }, ...caller }: Caller): Promise<RunPayload> {
    const about = aboutRun(request, source);
    let end: ((end: AuditEnd) => void) | undefined;
    try {
      const signal = this.abilities.unlessPaused?.(caller.signal) ?? caller.signal;
      const launch = await this.authorizer.authorize(
        request,
        { ...caller, signal },
        await this.preparer.verify(request, signal),
      );
      if (launch.kind === "missing") {
        this.audit.refused(about, `${launch.program} was not found`);
        return launchFailure("ENOENT");
      }
      const reason = [...(launch.confined ? [CONFINED] : []), ...launch.reasons].join("; ");
      end = await this.audit.begin({
        ...about,
        kind: "run",
        cwd: launch.cwd,
        verdict: "allow",
        reason,
        confined: launch.confined,
      });
      const result = await this.watched(request, launch, { ...caller, signal });
      end(endOf(result));
      return result;
    } catch (cause) {
      const error = asRefusal(cause);
      if (end) end({ outcome: codeOf(error) ?? "failed" });
      else this.audit.refused(about, error);
      // A pause has ended a command that had started, which is no denial.
      if (end && error instanceof Refusal && error.code === "paused")
        throw new Refusal("cancelled", CANCELLED, { tellCaller: true });
      // The arguments may hold a secret, so only the program is logged.
      if (error instanceof Refusal)
        log.info(`Refused ${request.command.words[0]?.value} (${error.code}): ${error.detail}`);
      throw error;
    }
  }

  /** For a change that no program makes. Resolves when the folder is allowed, or is known to stay read-only. */
  async askForFolder(folder: string, request: RunRequest, signal: AbortSignal): Promise<void> {
    const { folders } = this.authorizer;
    if (this.abilities.canAsk?.() !== false && !folders?.isQuiet(folder))
      await folders?.settle(folder, request, signal);
  }

  /** For the same: it is recorded among the commands' changes. */
  checkpoint(request: RunRequest, cwd: string, signal: AbortSignal): Promise<Checkpoint | undefined> {
    return this.launcher.checkpoint(request, { cwd }, signal);
  }

  /** Ends what commands have left in the background. */
  async stop(): Promise<void> {
    await Promise.all([this.launcher.stop(), endBackground()]);
  }

  private async watched(request: RunRequest, launch: Launch, caller: Caller): Promise<RunPayload> {
    let cancel = async (): Promise<boolean> => false;
    const watcher = this.watch?.({ request, launch, cancel: () => cancel() });
    let result: RunPayload | undefined;
    let background: Background | undefined;
    try {
      result = await this.launcher.run(request, launch, {
        signal: caller.signal,
        onInput: caller.onInput,
        takeTurn: caller.takeTurn,
        onBackground(left) {
          background = left;
        },
        onSpawn(cancelGroup) {
          cancel = cancelGroup;
        },
        async onOutput(stream, bytes) {
          watcher?.output(stream, bytes);
          await caller.onOutput?.(stream, bytes);
        },
      });
      return result;
    } finally {
      watcher?.end(result, background);
    }
  }
}

/** The file that would run. Where there is none, upstream names any file of that name. */
function locate(names: string[], PATH: string): Record<string, string | undefined> {
  const anyFile = (name: string) =>
    PATH.split(":")
      .map((dir) => join(dir, name))
      .find(existsSync);
  const plain = names.map((name) => name.trim()).filter((name) => /^[^/\\\0]+$/.test(name));
  return Object.fromEntries(plain.map((name) => [name, Bun.which(name, { PATH }) ?? anyFile(name)]));
}

function endOf({ exitCode, timedOut, signal, launchError, error }: RunPayload): AuditEnd {
  if (error && !launchError) return { outcome: "cancelled by the owner" };
  return { outcome: timedOut ? "timed out" : (launchError ?? signal ?? "exited"), exitCode: exitCode ?? undefined };
}
