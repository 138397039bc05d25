import { mkdtempDisposableSync, realpathSync } from "node:fs";
import { type Outcome, outcome as outcomeSchema } from "../../api/admin-wire.ts";
import { checkJson } from "../../base/schema.ts";
import { runCommand } from "../../process/run.ts";
import { ensure, outcomeOf, skip } from "./outcome.ts";

const TIMEOUT_MS = 30_000;

export function childArgv(check: string): string[] {
  return [process.execPath, "selftest-child", check];
}

/** Runs a program that prints an outcome, in a directory of its own. If it crashes or hangs, that is its outcome. */
export function isolated(argv: string[], signal: AbortSignal, timeoutMs = TIMEOUT_MS): Promise<Outcome> {
  return outcomeOf(async () => {
    // TMPDIR may be too long for a socket's path.
    using scratch = mkdtempDisposableSync("/tmp/openclaw-selftest-");
    const cwd = realpathSync(scratch.path);
    const ran = await runCommand({ argv, cwd, env: { HOME: cwd }, timeoutMs, signal });
    ensure(!ran.timedOut, `It did not finish within ${timeoutMs} ms.`);
    const outcome = checkJson(outcomeSchema, ran.stdout);
    const words = ran.stderr.trim().split("\n").slice(0, 3).join(" ");
    ensure(outcome.ok && ran.exitCode === 0, `It crashed with ${ran.signal ?? `exit code ${ran.exitCode}`}. ${words}`);
    const { status, detail } = outcome.value;
    if (status === "skipped") skip(detail);
    ensure(status === "passed", detail);
    return detail;
  });
}
