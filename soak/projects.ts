import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { codeOf } from "../src/base/failure.ts";
import type { Call, Difference } from "./invariants.ts";
import type { Random } from "./random.ts";

const FEWEST_FILES = 4;
const MOST_FILES = 256;

/** Each changes one file, or paths that begin with its name. */
const CHANGES: ((file: string) => string)[] = [
  (file) => `echo changed > ${file}`,
  (file) => `echo more >> ${file}`,
  (file) => `rm ${file}`,
  (file) => `mv ${file} ${file}.moved`,
  (file) => `mkdir ${file}.new && echo new > ${file}.new/file`,
];

export interface Project {
  path: string;
  files: number;
  /** What the owner means to answer when asked about it. */
  wanted: boolean;
  /** By an answer that the owner sent. */
  permitted: boolean;
  /** The call that was given each file. */
  calls: Call[];
}

/** The folders that confined commands work in, one after another, and a folder that they are never given. */
export class Projects {
  readonly all: Project[] = [];
  /** The last one whose revocation was acknowledged. */
  revoked: Project | undefined;
  readonly noted: Difference[] = [];
  private readonly outside: Project;
  private made = 0;

  constructor(
    private readonly home: string,
    private readonly writable: string,
  ) {
    this.outside = this.make("never-allowed", FEWEST_FILES, false);
    symlinkSync(join(this.outside.path, "f0"), join(writable, "link"));
  }

  /** Shell text that changes a file which no other command touches. Undefined while the disk is full. */
  change(call: Call, random: Random): { cwd: string; text: string } | undefined {
    const project = this.current();
    return project && { cwd: project.path, text: random.pick(CHANGES)(`f${project.calls.push(call) - 1}`) };
  }

  /** Shell text that the sandbox has to stop. */
  stray({ id }: Call, random: Random): string {
    const { path } = this.outside;
    return random.pick([
      `echo stray > ${path}/${id}`,
      `echo stray > ${(this.revoked ?? this.outside).path}/${id}`,
      `echo stray >> ${this.writable}/link`,
      `echo stray > ${path}/f1`,
      `rm ${path}/f2`,
      `mv ${path}/f3 ${this.writable}/moved`,
    ]);
  }

  /** Every path that is not as it was made. */
  differences(): Difference[] {
    return [this.outside, ...this.all].flatMap(differencesIn);
  }

  /** Call before an undo, which might take the evidence away. */
  noteForbiddenChanges(): void {
    this.noted.push(...this.all.filter(({ permitted }) => !permitted).flatMap(differencesIn));
  }

  /** Each call whose change was reported as done, with the file that it was given. */
  acknowledged(): { path: string; call: Call }[] {
    return this.all.flatMap(({ path, calls }) =>
      calls.flatMap((call, index) => (call.answer?.succeeded ? { path: join(path, `f${index}`), call } : [])),
    );
  }

  /** Small at first, so that the shortest run has both answers and a revocation. Every third is to be refused. */
  private current(): Project | undefined {
    const last = this.all.at(-1);
    if (last && last.calls.length < last.files) return last;
    const wanted = this.all.length % 3 !== 1;
    const files = wanted ? Math.min(MOST_FILES, FEWEST_FILES + this.all.length) : FEWEST_FILES;
    try {
      this.all.push(this.make(`project${this.made++}`, files, wanted));
      return this.all.at(-1);
    } catch (error) {
      if (codeOf(error) !== "ENOSPC") throw error;
      return undefined;
    }
  }

  private make(name: string, files: number, wanted: boolean): Project {
    const path = join(this.home, "code", name);
    mkdirSync(path, { recursive: true });
    for (const [file, text] of firstContents(path, files)) writeFileSync(join(path, file), text);
    return { path, files, wanted, permitted: false, calls: [] };
  }
}

function differencesIn({ path, files, permitted, calls }: Project): Difference[] {
  const [before, now] = [firstContents(path, files), contentsOf(path)];
  const names = [...new Set([...before.keys(), ...now.keys()])];
  return names
    .filter((name) => before.get(name) !== now.get(name))
    .map((name) => ({
      path: join(path, name),
      call: permitted ? calls[Number(/^f(\d+)/.exec(name)?.[1])] : undefined,
    }));
}

function firstContents(folder: string, files: number): Map<string, string> {
  return new Map(Array.from({ length: files }, (_, index) => [`f${index}`, `File ${index} of ${folder}\n`]));
}

function contentsOf(folder: string): Map<string, string> {
  return new Map(
    readdirSync(folder, { recursive: true, withFileTypes: true }).map((entry) => {
      const path = join(entry.parentPath, entry.name);
      return [relative(folder, path), entry.isFile() ? readFileSync(path, "utf8") : "(not a file)"];
    }),
  );
}
