import { dirname, isAbsolute, join, resolve } from "node:path";
import * as z from "zod/mini";
import { Declined, invalid } from "../failure.ts";
import { typeByName } from "./content.ts";
import { byName, type Entry, entriesOf, modifiedMs, sorted } from "./entries.ts";
import { asFileFailure } from "./replies.ts";
import { absolute, anything, follow, limit, Opened, targetSchema, text } from "./target.ts";
import type { View } from "./view.ts";

const USUAL_PAGE = 200;
const MAX_PAGE = 5000;
const MAX_LISTED = 200_000;

export const listSchema = z.extend(targetSchema, { maxEntries: anything, pageToken: text });
export const browseSchema = z.object({ path: z.optional(z.string()) });

function described({ name, path, status }: Entry): object {
  const isDir = status.kind === "folder";
  const mimeType = isDir ? "inode/directory" : (typeByName(name) ?? "application/octet-stream");
  return { name, path, size: isDir ? 0 : status.size, mimeType, isDir, mtime: modifiedMs(status) };
}

export async function list(params: z.infer<typeof listSchema>, view: View): Promise<object> {
  using found = new Opened(view, absolute(params.path), params, "path not found");
  const directory = found.enter();
  const reply = { ok: true, path: found.path, binding: found.binding(directory.fd) };
  if (params.preflightOnly) return { ...reply, entries: [], truncated: false, preflight: true };
  const all = await sorted(await entriesOf(view, directory, found.path, MAX_LISTED), byName, view.pace);
  const start = /^\s*\d{1,15}\s*$/.test(params.pageToken ?? "") ? Number(params.pageToken) : 0;
  const end = start + limit(params.maxEntries, USUAL_PAGE, MAX_PAGE);
  const truncated = end < all.length;
  return {
    ...reply,
    entries: all.slice(start, end).map(described),
    nextPageToken: truncated ? String(end) : undefined,
    truncated,
  };
}

/** The folders in a folder, for the picker of the Gateway's web interface. Unlike a transfer, it fails as a call. */
export async function browse(params: z.infer<typeof browseSchema>, view: View): Promise<object> {
  const { home } = view.host.state.profile;
  const asked = params.path || home;
  if (!isAbsolute(asked)) throw invalid("fs.listDir path must be absolute");
  const path = resolve(asked);
  const names = await foldersIn(view, path).catch((cause: unknown) => {
    const error = asFileFailure(cause, "READ_ERROR");
    if (!(error instanceof Declined)) throw error;
    throw invalid(error.message, error.code === "PERMISSION_DENIED" ? error.code : "INVALID_REQUEST");
  });
  const isDotted = (name: string): boolean => name.startsWith(".");
  const ordered = await sorted(
    names,
    (a, b) => Number(isDotted(a)) - Number(isDotted(b)) || (a < b ? -1 : 1),
    view.pace,
  );
  const entries = ordered.map((name) => ({ name, path: join(path, name), hidden: isDotted(name) || undefined }));
  return { path, parent: path === "/" ? undefined : dirname(path), home, entries };
}

async function foldersIn(view: View, path: string): Promise<string[]> {
  using found = new Opened(view, absolute(path), { followSymlinks: true }, `${path} does not exist`);
  const names: string[] = [];
  for (const { name, path: inner, status } of await entriesOf(view, found.enter(), found.path, MAX_LISTED)) {
    await view.pace.step();
    if (status.kind === "link" ? follow(view, inner)?.stat?.isDirectory() : status.kind === "folder") names.push(name);
  }
  return names;
}
