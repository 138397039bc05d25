import { existsSync, readlinkSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import type { Surroundings } from "../policy/resolved.ts";
import type { RuleSet } from "../policy/rules/rule-set.ts";
import type { Lookup, Places } from "../shell/calls/calls.ts";
import { programOf } from "../shell/programs.ts";
import { cachedFromFiles } from "../state/files/cache.ts";
import { NotYet } from "../state/files/waiting.ts";
import { expandHome } from "../state/profile.ts";
import { findInPath, realPathOf } from "./resolve.ts";

const MAX_LINKS = 40;

function find(program: string, searchPath: string): string | undefined {
  return program.includes("/") ? program : findInPath(program, searchPath);
}

/** A path, each link on the way to its file, and the file. */
function linksFrom(path: string): string[] {
  const realPath = realPathOf(path, "file");
  if (!realPath) return [];
  const paths = [resolve(path)];
  try {
    for (let link = path; basename(link) !== basename(realPath) && paths.length < MAX_LINKS; paths.push(link)) {
      link = resolve(realPathOf(dirname(link), "directory") ?? "/", readlinkSync(link));
    }
  } catch (error) {
    if (error instanceof NotYet) throw error;
    // Not a link: the file system only spells its name in another letter case.
  }
  return [...paths, realPath].filter((each, index) => index === 0 || !programOf(each).multiCall);
}

/** Tells which names lead to the same file, so that a rule holds under all of them. */
export class Aliases {
  private cached?: { rules: RuleSet; searchPath: string; byFile: () => Map<string, string[]> };

  lookup(rules: RuleSet, where: Surroundings): Lookup {
    const ruled = this.ruledFiles(rules, where.searchPath);
    const known = new Map<string, string[]>();
    const aliases = (written: string, { directories, searched }: Places): string[] => {
      const key = [written, ...directories, "", ...searched].join("\0");
      const seen = known.get(key);
      if (seen) return seen;
      const program = expandHome(written, where.home);
      // A `cd` may or may not have run, and may follow the one before it.
      const bases = [where.cwd];
      for (const directory of directories.map((each) => expandHome(each, where.home)))
        bases.push(resolve(bases.at(-1) ?? where.cwd, directory), resolve(where.cwd, directory));
      const spellings = program.includes("/")
        ? [program]
        : [find(program, where.searchPath) ?? [], searched.map((directory) => `${directory}/${program}`)].flat();
      const paths = spellings.flatMap((path) => (path.startsWith("/") ? path : bases.map((base) => `${base}/${path}`)));
      const files = [...new Set(paths)].flatMap(linksFrom);
      const names = [...new Set([...files, ...files.flatMap((file) => ruled.get(file) ?? [])])];
      known.set(key, names);
      return names;
    };
    return { home: where.home, aliases };
  }

  /** The rules' programs by their real paths: `python3` is also `/usr/bin/python3.13`. Found again when one may have moved. */
  private ruledFiles(rules: RuleSet, searchPath: string): Map<string, string[]> {
    if (this.cached?.rules !== rules || this.cached.searchPath !== searchPath) {
      const programs = new Set(rules.all.map(({ argv }) => argv[0] ?? "").filter((name) => !/[*?]/.test(name)));
      const byFile = cachedFromFiles(
        (watch) => {
          const parents = [...programs].filter((program) => program.includes("/")).map((path) => dirname(path));
          for (const directory of new Set([...searchPath.split(":"), ...parents])) watch(directory);
          const files = new Map<string, string[]>();
          for (const program of programs) {
            const path = find(program, searchPath);
            const file = path && realPathOf(path, "file");
            if (!file || programOf(file).multiCall) continue;
            if (basename(file) !== basename(path)) watch(path);
            files.set(file, [...(files.get(file) ?? []), program]);
          }
          return files;
        },
        // Only their timestamps matter.
        (path) => (existsSync(path) ? "" : undefined),
      );
      this.cached = { rules, searchPath, byFile };
    }
    return this.cached.byFile();
  }
}
