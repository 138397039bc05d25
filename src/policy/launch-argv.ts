import { builtinOf } from "../shell/programs.ts";
import { rewritten, shellQuote, valuesOf, type Word } from "../shell/word.ts";
import type { Verdict } from "./decide.ts";
import type { ResolvedCommand } from "./resolved.ts";

/** The names to replace with a full path, because the shell could find another file than the one we checked, or a builtin that assigns, as `printf -v PATH` does. */
function pinsOf(command: ResolvedCommand, safeBins: readonly Word[]): Map<Word, string> {
  const pins = new Map<Word, string>();
  for (const [word, { path }] of command.files) {
    const isBareName = word.span && !word.value.includes("/");
    // The shell's own echo is harmless, and reads escapes differently from the program.
    if (!isBareName || word.value === "echo") continue;
    if (
      command.login ||
      safeBins.includes(word) ||
      builtinOf(word.value) === "assign" ||
      /^(test|\[)$/.test(word.value)
    )
      pins.set(word, path);
  }
  return pins;
}

/** The argv that starts an allowed command. */
export function launchArgv(command: ResolvedCommand, verdict: Verdict & { kind: "allow" }): string[] {
  const [step] = command.steps;
  if (verdict.basis === "allowlist" && command.payload === undefined && step) {
    // As upstream: the matched file itself, without its wrappers.
    return [command.files.get(step.program)?.realPath ?? step.program.value, ...valuesOf(step.args)];
  }
  if (verdict.basis !== "allowlist" && verdict.basis !== "approval") return valuesOf(command.words);
  const safeBins = verdict.covers.filter((cover) => cover.by === "safe-bin").map((cover) => cover.step.program);
  const pins = pinsOf(command, safeBins);
  return command.words.map((word) => rewritten(word, pins));
}

/** A profile may replace PATH, as Debian's does. In the Gateway's `sh -lc TEXT`, ours is put back behind the profile's. */
export function keepingSearchPath(argv: string[], { login, searchPath }: ResolvedCommand): string[] {
  if (!login || argv.length !== 3) return argv;
  return argv.with(2, `PATH="\${PATH:+$PATH:}"${shellQuote(searchPath)}; ${argv[2]}`);
}
