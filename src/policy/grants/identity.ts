// How a grant is told from an entry written by hand, and which program it is for.
// The approvals document has no field of ours, so a grant's id carries the program's name: "3fa85f64:xzcat".
import { posix } from "node:path";
import type { AllowlistEntry } from "../document.ts";

/** One allowlist entry that an answer to a prompt would make. */
export interface Granted {
  pattern: string;
  argPattern?: string;
  /** The one name of the file that it is for: `pgrep` and `pkill` may be the same file. */
  name?: string;
}

const GRANT_ID = /^[\da-f]{8}(?::(.+))?$/s;
/** The folders in which a package manager keeps one version of a program. */
const VERSION_FOLDER =
  /\/(?:(?:Cellar|Caskroom|(?:mise|\.asdf)\/installs)\/[^/]+|\.?nvm\/versions\/node|\.(?:py|rb|nod)env\/versions|fnm\/node-versions)\/(?=v?\d)/;

export function isGrant({ id = "", source }: AllowlistEntry): boolean {
  return source === "allow-always" || (id !== "" && GRANT_ID.test(id));
}

/** Absent for a grant that an earlier release or OpenClaw itself made. */
export function grantedName({ id = "" }: Pick<AllowlistEntry, "id">): string | undefined {
  return GRANT_ID.exec(id)?.[1];
}

export function idWithName(id: string, name: string | undefined): string {
  return name ? `${id}:${name}` : id;
}

export function idWithoutName(id: string): string {
  return id.replace(/:.*/s, "");
}

/** Short, and the same whenever the same thing is granted. */
export function grantId(agentId: string, { pattern, argPattern = "", name }: Granted): string {
  const otherName = name && name !== posix.basename(pattern) ? [name] : [];
  return Bun.SHA256.hash(JSON.stringify([agentId, pattern, argPattern, ...otherName]), "hex").slice(0, 8);
}

export function grantedBy(entry: AllowlistEntry): Granted {
  return { pattern: entry.pattern, argPattern: entry.argPattern, name: grantedName(entry) };
}

/** A package manager's path with `*` for each version in it, or undefined for any other path. */
export function anyVersionOf(path: string): string | undefined {
  const folder = VERSION_FOLDER.exec(path);
  if (!folder) return undefined;
  const start = folder.index + folder[0].length;
  return path.slice(0, start) + path.slice(start).replace(/^[^/]+|\d+(\.\d+)+/g, "*");
}

/** Whether a name is the file's own, give or take a suffix: `python3` for python3.12, `npm` for npm-cli.js. */
export function isOwnName(name: string, realPath: string): boolean {
  const own = posix.basename(realPath);
  return own.startsWith(name) && /^([.\d-]|$)/.test(own.slice(name.length));
}
