import { escapeForDisplay } from "../../base/display.ts";
import { isWithin } from "../../base/paths.ts";
import type { Environment } from "../../state/profile.ts";
import { fromBytePath } from "../../undo/paths.ts";
import type { Command } from "../../undo/store/journal.ts";
import { isFolder, type Version } from "../../undo/version.ts";
import { usesColour } from "../output.ts";

const COLOURS = { bold: 1, red: 31, green: 32, yellow: 33, cyan: 36 };

export type Colour = keyof typeof COLOURS;
export type Print = (line: string, colour?: Colour) => void;

/** Prints one line with everything unseen in it escaped, but for tabs where they are part of a file's text. */
export function printer(env: Environment, { keepTabs = false } = {}): Print {
  const coloured = usesColour(env);
  return (line, colour) => {
    const text = keepTabs ? line.split("\t").map(escapeForDisplay).join("\t") : escapeForDisplay(line);
    console.log(coloured && colour ? `\x1b[${COLOURS[colour]}m${text}\x1b[0m` : text);
  };
}

/** A folder ends in a slash. */
export function shownPath(path: string, ...versions: Version[]): string {
  return fromBytePath(path) + (versions.every((version) => version === null || isFolder(version)) ? "/" : "");
}

export function relativeTo(path: string, cwd: string): string {
  return cwd.length > 1 && isWithin(path, cwd) ? path.slice(cwd.length + 1) || "./" : path;
}

export function jsonOfCommand({ id, atMs, status, undone, command, cwd, agent, session, undoes }: Command): object {
  return {
    id,
    atMs,
    time: new Date(atMs).toISOString(),
    status,
    undone,
    command,
    cwd: cwd || undefined,
    agent,
    session,
    undoes,
  };
}

/** The command comes last, so that an agent's text cannot pass for a field of ours. */
export function headline({ id, atMs, status, undone, command, agent, undoes }: Command): string {
  const time = new Date(atMs - new Date(atMs).getTimezoneOffset() * 60_000)
    .toISOString()
    .slice(0, 19)
    .replace("T", " ");
  const marks = [
    status !== "ended" && (undoes && status === "interrupted" ? "incomplete" : status),
    undone && "undone",
  ];
  return [
    id,
    time,
    undoes ? "owner" : (agent ?? "-"),
    ...marks.flatMap((mark) => (mark ? `(${mark})` : [])),
    command,
  ].join("  ");
}
