// A coding agent's commands in a small project. Model-written and model-labelled.

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import recorded from "../data/agent-day.json";
import { LINUX } from "./platform.ts";

/** A Mac has no `timeout`, and its `sed -i` wants a suffix. */
const inMacWords = (command: string) => command.replace(/^timeout 60 /, "nice ").replace(/^sed -i /, "sed -i '' ");
export const day = {
  ...recorded,
  commands: recorded.commands.map((each) => (LINUX ? each : { ...each, command: inMacWords(each.command) })),
};

/** Lays the project out in `dir`. */
export function layOutProject(dir: string, env): string {
  for (const [path, text] of Object.entries(day.files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
  }
  const { exitCode, stderr } = Bun.spawnSync(["/bin/sh", "-c", day.setUp], { cwd: dir, env });
  if (exitCode !== 0) throw new Error(`The project's set-up failed: ${stderr}`);
  return dir;
}

/** What each command prints when a plain shell runs the day in a project of its own, with PROJECT for its path. */
export async function printedByShell(dir: string, env): Promise<string[]> {
  layOutProject(dir, env);
  const printed = [];
  for (const { command } of day.commands) {
    const child = Bun.spawn(["/bin/sh", "-c", command], { cwd: dir, env, stderr: "pipe" });
    const streams = await Promise.all([child.stdout.text(), child.stderr.text()]);
    printed.push(streams.filter(Boolean).join("\n").replaceAll(dir, "PROJECT").trim());
  }
  return printed;
}

/** The output in what the agent's exec tool returned. */
export function outputOf(result: string, dir: string): string {
  return result
    .replace(/^Node: .*\n/, "")
    .replace(/^Warning: tools\.exec\.pathPrepend.*\n/, "")
    .replace("(no output)", "")
    .replaceAll(dir, "PROJECT")
    .trim();
}

/** With the Node that runs the tests, wherever that is. */
export const DAY_PATH = [...new Set([dirname(Bun.which("npm") ?? "/usr/bin/npm"), "/usr/bin", "/bin"])].join(":");
