import { builtinOf } from "../shell/programs.ts";
import { rewritten, shellQuote, type Word } from "../shell/word.ts";
import type { Verdict } from "./decide.ts";
import type { ResolvedCommand } from "./resolved.ts";

/**
 * The names to replace with their full path in text that no person saw: a safe bin, which is trusted for its directory,
 * and a program that the shell would replace with a builtin able to assign, as `printf -v PATH` does.
 */
function pinsOf({ files }: ResolvedCommand, { covers }: Verdict & { kind: "allow" }): Map<Word, string> {
  const pins = new Map<Word, string>();
  for (const { step, by } of covers) {
    const { value, span } = step.program;
    const path = files.get(step.program)?.path;
    const isShadowed = builtinOf(value) === "assign" || value === "test" || value === "[";
    if (path && span && !value.includes("/") && (by === "safe-bin" || isShadowed)) pins.set(step.program, path);
  }
  return pins;
}

/** The argv that starts an allowed command: the one that was asked for, with every name and wrapper. */
export function launchArgv(command: ResolvedCommand, verdict: Verdict & { kind: "allow" }): string[] {
  const pins = verdict.basis === "allowlist" ? pinsOf(command, verdict) : new Map<Word, string>();
  const argv = command.words.map((word) =>
    word.expansion === "home" ? command.home + word.value.slice(1) : rewritten(word, pins),
  );
  // A profile may replace PATH, as Debian's does. Ours goes first again, so that each name finds the file that was judged.
  const text = command.login ? argv.indexOf("-lc") + 1 : 0;
  if (text > 0 && text < argv.length)
    argv[text] = `PATH=${shellQuote(command.searchPath)}"\${PATH:+:$PATH}"; ${argv[text]}`;
  return argv;
}
