import { programOf, tableName } from "./programs.ts";

/** The ways in which the shell that runs a text may read it differently from our parser, which follows today's bash. */
export interface Dialect {
  /** zsh and ksh evaluate arithmetic, and so run code, in more places. */
  readonly evaluatesMore: boolean;
  /** dash reads `&>` as `&` and then `>`. */
  readonly lacksAmpRedirect: boolean;
  /** A Mac's bash 3.2 finds the end of `$(…)` by counting quotes and brackets, also in here-documents and comments. */
  readonly countsBrackets: boolean;
  /** It shares only plain words, chains and pipelines with the others. */
  readonly isFish: boolean;
}

export function dialectOf(shell: string, platform: NodeJS.Platform): Dialect {
  const [name, language] = [tableName(shell), programOf(shell).shell];
  const isMacBash = platform === "darwin" && (name === "sh" || name === "bash");
  return {
    evaluatesMore: language !== "posix" && name !== "bash",
    lacksAmpRedirect: language === "posix" && !isMacBash,
    countsBrackets: isMacBash,
    isFish: language === "fish",
  };
}
