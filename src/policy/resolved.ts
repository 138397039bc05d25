import type { ParsedCommand } from "../shell/command.ts";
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
  /** The PATH that the command will have. */
  readonly searchPath: string;
}

/** The second stage of a verdict: a parsed command with what the file system says of it. */
export interface ResolvedCommand extends ParsedCommand, Surroundings {
  readonly cwdExists: boolean;
  /** The file behind each program, wrapper and script. One that cannot be found, or not foreseen, is absent. */
  readonly files: ReadonlyMap<Word, Located>;
}
