import { Failure } from "../base/failure.ts";
import { catchUp } from "./catch-up.ts";
import { cancelOut } from "./plan.ts";
import type { Command, Step } from "./store/journal.ts";
import type { Session } from "./store/store.ts";

/** Records what the commands without an end have changed so far. */
export async function settle(session: Session): Promise<void> {
  await catchUp(session, []);
}

export function findCommand({ journal }: Session, id: string): Command {
  const command = journal.get(id);
  if (command) return command;
  throw noSuchChange(id);
}

export function noSuchChange(id: string): Failure {
  return new Failure("not_found", `There is no change "${id}". "openclaw-mac changes" lists them.`);
}

/** What a command did to each path, all in all, in the order of the paths. */
export async function changesOf({ journal }: Session, id: string): Promise<Step[]> {
  const changes = [...(await journal.stepsByPath([id]))].filter(([, steps]) => !cancelOut(steps));
  return changes
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([path, steps]) => ({
      path,
      before: steps[0]?.before ?? null,
      after: steps.at(-1)?.after ?? null,
      shared: steps.some((step) => step.shared),
      late: steps.some((step) => step.late),
    }));
}

/** Git runs what its hooks and its config say, as the owner and outside the sandbox. */
export function gitConcern(path: string): "git hook" | "git config" | undefined {
  const inGit = /\.git\/(?:(?:modules|worktrees)\/.+\/)?(hooks(?:\/.*)?|config(?:\.worktree)?|commondir)$/is.exec(
    path,
  )?.[1];
  if (inGit?.toLowerCase().startsWith("hooks")) return path.endsWith(".sample") ? undefined : "git hook";
  if (/\/\.(husky|githooks)\/./is.test(path)) return "git hook";
  return inGit || /\/(\.gitconfig|\.config\/git\/config)$/i.test(path) ? "git config" : undefined;
}
