import type { ParsedCommand } from "../shell/command.ts";
import type { Word } from "../shell/word.ts";

export interface Located {
  /** Where the name led, before symlinks. */
  readonly path: string;
  readonly realPath: string;
}

/** The second stage of a verdict: a parsed command with what the file system says of it. */
export interface ResolvedCommand extends ParsedCommand {
  /** The real path of the working directory. */
  readonly cwd: string;
  /** The file behind each program, carrier and script. One that cannot be found, or not foreseen, is absent. */
  readonly files: ReadonlyMap<Word, Located>;
}
