import { statSync } from "node:fs";
import { resolve } from "node:path";
import { realPath } from "../ffi/real-path.ts";
import type { Located, ResolvedCommand, Surroundings } from "../policy/resolved.ts";
import { interpretedScriptOf, type ParsedCommand, type Step, shellScriptOf } from "../shell/command.ts";
import { FILE_READERS, MAX_PATH } from "../shell/programs.ts";
import type { Route } from "../shell/text.ts";
import { isLiteral, type Word } from "../shell/word.ts";
import { awaitAccess } from "../state/files/protected-places.ts";

const MAX_NAME_LENGTH = 255;

/** The real path of a file or a directory, if `path` leads to one. */
export function realPathOf(path: string, kind: "file" | "directory"): string | undefined {
  awaitAccess(path);
  try {
    const stat = statSync(path, { throwIfNoEntry: false });
    if (!(kind === "file" ? stat?.isFile() : stat?.isDirectory())) return undefined;
    const real = realPath(path);
    // The runtime may cancel "link/.." as text, where the kernel follows the link, and alters a name that is not UTF-8.
    return !/\.\.|\ufffd/.test(path + real) || statSync(real).ino === stat?.ino ? real : undefined;
  } catch {
    return undefined;
  }
}

/** `cwd` is absent when it cannot be foreseen. */
export type Place = Omit<Surroundings, "cwd"> & { cwd?: string };

function pathOf({ value, expansion }: Word, home: string): string {
  return expansion === "home" ? home + value.slice(1) : value;
}

/** The file that a word names as a path. */
export function locateFile(word: Word, { cwd, home }: Place): Located | undefined {
  const written = pathOf(word, home);
  if (!isLiteral(word) || (cwd === undefined && !written.startsWith("/"))) return undefined;
  const path = written.startsWith("/") ? written : `${cwd}/${written}`;
  const real = realPathOf(path, "file");
  return real ? { path, realPath: real } : undefined;
}

/** Bun throws at a name that is too long to be a file's. */
export function findInPath(name: string, searchPath: string): string | undefined {
  return (name && name.length <= MAX_NAME_LENGTH && Bun.which(name, { PATH: searchPath })) || undefined;
}

export function locateProgram(word: Word, where: Place): Located | undefined {
  if (word.value.includes("/") || word.expansion !== "none") return locateFile(word, where);
  const found = findInPath(word.value, where.searchPath);
  return found ? locateFile({ value: found, expansion: "none" }, where) : undefined;
}

function directoryAfter(route: Route, { cwd, home }: Surroundings): string | undefined {
  if (route?.length === 0) return cwd;
  if (!route || route.reduce((length, { value }) => length + value.length, 0) > MAX_PATH) return undefined;
  return realPathOf(resolve(cwd, ...route.map((word) => pathOf(word, home))), "directory");
}

/** The second stage of a verdict: finds the file behind every name. */
export function resolveCommand(command: ParsedCommand, requested: Surroundings): ResolvedCommand {
  const cwd = realPathOf(resolve(requested.cwd), "directory");
  const where = { ...requested, cwd: cwd ?? resolve(requested.cwd) };
  const files = new Map<Word, Located>();
  const directories = new Map<Step, string>();
  const inPath = new Map<string, Located | undefined>();
  const note = (word: Word, located: Located | undefined): unknown => located && files.set(word, located);
  const noteProgram = (word: Word, place: Place): unknown =>
    note(
      word,
      word.value.includes("/")
        ? locateFile(word, place)
        : inPath.getOrInsertComputed(word.value, () => locateProgram(word, place)),
    );

  // A wrapper's own directory is not followed, so after a `cd` only an absolute path finds it.
  const moves = command.steps.some(({ route }) => route?.length !== 0);
  for (const wrapper of command.wrappers) noteProgram(wrapper, { ...where, cwd: moves ? undefined : where.cwd });
  const needsReader = command.hazards.some(({ kind }) => kind === "reads");
  const readers = needsReader ? FILE_READERS.map(withAnyArguments) : [];
  const places = new Map<Route, Place>();
  for (const step of [...command.steps, ...readers]) {
    const place = places.getOrInsertComputed(step.route, (route) => ({ ...where, cwd: directoryAfter(route, where) }));
    if (place.cwd !== undefined) directories.set(step, place.cwd);
    if (step.kind === "program") noteProgram(step.program, place);
    const script = shellScriptOf(step)[0] ?? interpretedScriptOf(step);
    if (script) note(script, locateFile(script, place));
  }
  return { ...command, ...where, cwdExists: cwd !== undefined, files, directories, readers };
}

function withAnyArguments(name: string): Step {
  return {
    kind: "program",
    program: { value: name, expansion: "none" },
    args: [{ value: "", expansion: "unknown" }],
    route: [],
  };
}
