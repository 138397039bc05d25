import type { Status } from "../ffi/directory.ts";
import { formatBytes, type Limits } from "./limits.ts";

/** Why something is not covered. "unseen" is what lay in a folder when that stopped being readable. */
export type Gap =
  "rebuildable" | "private" | "deep" | "closed" | "large" | "full" | "unreadable" | "special" | "unseen";

export interface Access {
  mode: number;
  uid: number;
  gid: number;
}

export type Described =
  | ({ kind: "file"; size: number; hash: string } & Access)
  | ({ kind: "folder" } & Access)
  | { kind: "link"; target: string }
  | { kind: "gap"; gap: Gap };

/** What is at a path, as a text that is equal when the things are. Null when there is nothing. */
export type Version = string | null;

const accessOf = ({ mode, uid, gid }: Access): string => `${mode.toString(8)} ${uid} ${gid}`;

export const fileVersion = (access: Access, size: number, hash: string): string =>
  `f ${accessOf(access)} ${size} ${hash}`;
export const folderVersion = (access: Access): string => `d ${accessOf(access)}`;
export const linkVersion = (target: string): string => `l ${target}`;

/** With a file's status, it differs after each write to that file. */
export const gapVersion = (gap: Gap, status?: Status): string =>
  status ? `x ${gap} ${status.mode} ${status.written}` : `x ${gap}`;

export function describe(version: string): Described {
  if (version[0] === "l") return { kind: "link", target: version.slice(2) };
  const [letter, first = "", uid, gid, size, hash = ""] = version.split(" ");
  if (letter === "x") return { kind: "gap", gap: first as Gap };
  const access = { mode: Number.parseInt(first, 8), uid: Number(uid), gid: Number(gid) };
  return letter === "d" ? { kind: "folder", ...access } : { kind: "file", ...access, size: Number(size), hash };
}

export function gapOf(version: Version): Gap | undefined {
  return version?.[0] === "x" ? (version.split(" ")[1] as Gap) : undefined;
}

export function hashOf(version: Version): string | undefined {
  return version?.[0] === "f" ? version.slice(version.lastIndexOf(" ") + 1) : undefined;
}

export function isCoveredFolder(version: Version): boolean {
  return version?.[0] === "d";
}

export function isFolder(version: Version): boolean {
  const gap = gapOf(version);
  return isCoveredFolder(version) || gap === "rebuildable" || gap === "deep" || gap === "closed";
}

export function explainGap(gap: Gap, limits: Limits): string {
  return {
    rebuildable: "it can be rebuilt",
    private: "it holds secrets or OpenClaw's own state",
    deep: `it is more than ${limits.depth} folders deep`,
    closed: "the folder cannot be read",
    large: `it is larger than ${formatBytes(limits.fileBytes)}`,
    full: `the store had reached ${formatBytes(limits.storeBytes)}`,
    unreadable: "it cannot be read",
    special: "it is a pipe, a socket or a device",
    unseen: "its folder cannot be read",
  }[gap];
}
