import { Refusal } from "../policy/refusal.ts";
import type { RunRequest } from "../policy/request.ts";
import type { ResolvedCommand } from "../policy/resolved.ts";
import { unlessAborted } from "../process/timer.ts";
import type { State } from "../state/state.ts";
import type { AskOwner } from "./prompt.ts";
import { shownCommand } from "./prompt-for.ts";

/** After a question that nobody answered, so that an absent owner does not hold up each command. */
const QUIET_MS = 10 * 60_000;

/** Where a command does its work: the directory of its first program, which a leading `cd` may have changed. */
export function workingFolderOf({ steps, directories, cwd }: ResolvedCommand): string {
  const first = steps.find(({ kind }) => kind === "program") ?? steps.at(-1);
  return (first && directories.get(first)) ?? cwd;
}

/** Asks the owner whether an agent may change a folder, once however many commands wait for the answer. */
export class FolderQuestions {
  private readonly open = new Map<string, Promise<void>>();
  private readonly quietUntil = new Map<string, number>();

  constructor(
    private readonly state: State,
    private readonly ask: AskOwner,
  ) {}

  isQuiet(folder: string): boolean {
    return (this.quietUntil.get(folder) ?? 0) > performance.now();
  }

  /** Resolves when the folder is allowed, or is known to stay read-only. */
  async settle(folder: string, request: RunRequest, signal: AbortSignal): Promise<void> {
    const others = this.open.get(folder);
    if (!others) {
      const own = this.put(folder, request, signal).finally(() => this.open.delete(folder));
      this.open.set(folder, own);
      return own;
    }
    // If the command that asked is withdrawn, this one asks in its place.
    const answered = await unlessAborted(
      others.then(
        () => true,
        () => false,
      ),
      signal,
    );
    if (!answered) await this.settle(folder, request, signal);
  }

  private async put(folder: string, request: RunRequest, signal: AbortSignal): Promise<void> {
    const { command, agentName: agentId, sessionKey } = request;
    const why = [`the agent may not change ${folder} yet`];
    const about = { command: shownCommand(command), cwd: folder, agentId, sessionKey, programs: [], variables: [] };
    try {
      const decision = await this.ask(
        { ...about, folder, why, confined: true, choices: ["allow-once", "deny"] },
        signal,
      );
      const { folders } = this.state;
      await (decision === "deny"
        ? folders.refuse(folder, { origin: "app" })
        : folders.allow(folder, { origin: "app" }));
    } catch (error) {
      if (signal.aborted || !(error instanceof Refusal) || error.code === "paused") throw error;
      if (error.code !== "approval-required") this.quietUntil.set(folder, performance.now() + QUIET_MS);
    }
  }
}
