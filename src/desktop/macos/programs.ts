import { join } from "node:path";
import { Failure } from "../../base/failure.ts";
import { Capture } from "../../process/capture.ts";
import { spawnSupervised } from "../../process/supervisor.ts";
import type { Environment } from "../../state/profile.ts";

const PATHS = {
  avconvert: "usr/bin/avconvert",
  open: "usr/bin/open",
  osascript: "usr/bin/osascript",
  screencapture: "usr/sbin/screencapture",
  self: process.execPath,
};
const DEFAULT_TIMEOUT_MS = 20_000;

/** Runs one of Apple's programs, or our own, to its end. Throws "tool_failed", with its words, or "tool_timeout". */
export type RunProgram = (
  name: keyof typeof PATHS,
  args: string[],
  signal: AbortSignal,
  timeoutMs?: number,
) => Promise<void>;

/** Never from the search path, since a child acts under our grants. */
export function applePrograms(env: Environment, root = "/"): RunProgram {
  return async (name, args, signal, timeoutMs = DEFAULT_TIMEOUT_MS) => {
    const deadline = AbortSignal.timeout(timeoutMs);
    const child = spawnSupervised([join(root, PATHS[name]), ...args], {
      // There `open` cannot take an app's name for a relative path.
      cwd: join(root, "var/empty"),
      env,
      // A recording stops at a key, so its input stays open and silent.
      stdin: "pipe",
      stderr: "pipe",
      signal: AbortSignal.any([signal, deadline]),
    });
    const complaints = new Capture();
    const [{ exitCode }] = await Promise.all([
      child.exited,
      child.stderr.pipeTo(new WritableStream({ write: (bytes) => complaints.add(bytes) })),
    ]);
    signal.throwIfAborted();
    if (deadline.aborted) throw new Failure("tool_timeout", `${name} did not finish within ${timeoutMs} ms.`);
    if (exitCode !== 0)
      throw new Failure("tool_failed", `${name} failed: ${complaints.text().trim() || "it gave no reason."}`);
  };
}
