import { join } from "node:path";
import type { Environment } from "../../state/profile.ts";
import { runTool } from "../tool.ts";

const PATHS = {
  open: "usr/bin/open",
  osascript: "usr/bin/osascript",
  screencapture: "usr/sbin/screencapture",
  self: process.execPath,
};
const DEFAULT_TIMEOUT_MS = 20_000;

/** Runs one of Apple's programs, or our own, to its end. Throws a ToolFailure, or "tool_timeout". */
export type RunProgram = (
  name: keyof typeof PATHS,
  args: string[],
  signal: AbortSignal,
  timeoutMs?: number,
) => Promise<void>;

/** Never from the search path, since a child acts under our grants. */
export function applePrograms(env: Environment, root = "/"): RunProgram {
  return async (name, args, signal, timeoutMs = DEFAULT_TIMEOUT_MS) => {
    // In an empty directory, `open` cannot take an app's name for a relative path.
    const cwd = join(root, "var/empty");
    await runTool([join(root, PATHS[name]), ...args], { cwd, env, signal, timeoutMs });
  };
}
