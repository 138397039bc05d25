import { realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import type { Located, ResolvedCommand, Surroundings } from "../policy/resolved.ts";
import { interpretedScriptOf, type ParsedCommand, shellScriptOf } from "../shell/command.ts";
import type { Word } from "../shell/word.ts";

const MAX_NAME_LENGTH = 255;

/** The real path of a file or a directory, if `path` leads to one. */
export function realPathOf(path: string, kind: "file" | "directory"): string | undefined {
  try {
    const stat = statSync(path, { throwIfNoEntry: false });
    if (!(kind === "file" ? stat?.isFile() : stat?.isDirectory())) return undefined;
    const real = realpathSync.native(path);
    // The runtime may cancel "link/.." as text, where the kernel follows the link.
    return !path.includes("..") || statSync(real).ino === stat?.ino ? real : undefined;
  } catch {
    return undefined;
  }
}

/** The file that a word names as a path. `moved` means that the directory it is relative to is unknown. */
export function locateFile(
  { value, expansion }: Word,
  { cwd, home }: Surroundings,
  moved = false,
): Located | undefined {
  if (expansion !== "none" && expansion !== "home") return undefined;
  const written = expansion === "home" ? home + value.slice(1) : value;
  if (moved && !written.startsWith("/")) return undefined;
  const path = written.startsWith("/") ? written : `${cwd}/${written}`;
  const realPath = realPathOf(path, "file");
  return realPath ? { path, realPath } : undefined;
}

/** Bun throws at a name that is too long to be a file's. */
export function findInPath(name: string, searchPath: string): string | undefined {
  return (name && name.length <= MAX_NAME_LENGTH && Bun.which(name, { PATH: searchPath })) || undefined;
}

export function locateProgram(word: Word, where: Surroundings, moved = false): Located | undefined {
  if (word.value.includes("/") || word.expansion !== "none") return locateFile(word, where, moved);
  const found = findInPath(word.value, where.searchPath);
  return found ? locateFile({ value: found, expansion: "none" }, where) : undefined;
}

/** The second stage of a verdict: finds the file behind every name. */
export function resolveCommand(command: ParsedCommand, requested: Surroundings): ResolvedCommand {
  const cwd = realPathOf(resolve(requested.cwd), "directory");
  const where = { ...requested, cwd: cwd ?? resolve(requested.cwd) };
  const files = new Map<Word, Located>();
  const note = (word: Word, located: Located | undefined): unknown => located && files.set(word, located);
  for (const wrapper of command.wrappers) note(wrapper, locateProgram(wrapper, where));
  for (const step of command.steps) {
    if (step.kind === "program") note(step.program, locateProgram(step.program, where, step.moved));
    const script = shellScriptOf(step)[0] ?? interpretedScriptOf(step);
    if (script) note(script, locateFile(script, where, step.moved));
  }
  return { ...command, ...where, cwdExists: cwd !== undefined, files };
}
