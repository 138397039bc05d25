import { lstatSync, readdirSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { kernelPathOf } from "./libc.ts";

/** How a Mac's usual volume compares names. */
export const foldedName = (name: string): string => name.normalize("NFD").toLowerCase();

/** `kernelPath` is trusted for a folder and for a file with one name. For any other file it may give any of its names. */
export function pathByLinks(path: string, kernelPath: (path: string) => string): string {
  // This throws for links that lead nowhere, or in a circle.
  const stat = statSync(path);
  if (stat.isDirectory() || stat.nlink === 1) return kernelPath(path);
  const folder = kernelPath(dirname(path));
  const name = basename(path);
  const entry = join(folder, name);
  if (lstatSync(entry).isSymbolicLink()) {
    const target = readlinkSync(entry);
    return pathByLinks(target.startsWith("/") ? target : `${folder}/${target}`, kernelPath);
  }
  if (kernelPath(entry) === entry) return entry;
  const names = readdirSync(folder);
  const onDisk = names.includes(name) ? name : names.find((each) => foldedName(each) === foldedName(name));
  if (onDisk === undefined) throw new Error(`${folder} lists no file that is spelt like ${name}`);
  return join(folder, onDisk);
}

/**
 * The path without symbolic links, in the letter case that is on the disk. Throws if nothing is there.
 * Use it in place of `realpath`, which on macOS opens the file and may give the name of another hard link to it.
 */
export function realPath(path: string): string {
  return process.platform === "darwin" ? pathByLinks(path, kernelPathOf) : realpathSync.native(path);
}
