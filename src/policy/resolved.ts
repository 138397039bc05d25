import type { ParsedCommand, Step } from "../shell/command.ts";
import type { Word } from "../shell/word.ts";

export interface Located {
  /** Where the name led, before symlinks. */
  readonly path: string;
  readonly realPath: string;
}

/** Where a command's names are looked up. */
export interface Surroundings {
  /** The real path of the working directory. */
  readonly cwd: string;
  readonly home: string;
  /** What `~` means in an allowlist entry, where OPENCLAW_HOME makes that another folder. */
  readonly openclawHome?: string;
  /** The PATH that the command will have. */
  readonly searchPath: string;
}

/** The second stage of a verdict: a parsed command with what the file system says of it. */
export interface ResolvedCommand extends ParsedCommand, Surroundings {
  readonly cwdExists: boolean;
  /** The real path of each step's directory, where that can be foreseen. */
  readonly directories: ReadonlyMap<Step, string>;
  /** When the shell itself opens a file to read: each installed program that could read it just as well. */
  readonly readers: readonly Step[];
  /** The file behind each program, wrapper and script. One that cannot be found, or not foreseen, is absent. */
  readonly files: ReadonlyMap<Word, Located>;
}
