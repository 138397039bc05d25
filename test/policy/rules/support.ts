import { Judge } from "../../../src/exec/judge.ts";
import { parseCommand } from "../../../src/shell/command.ts";
import { writePrivateFile } from "../../../src/state/files/text.ts";
import { resolveProfile } from "../../../src/state/profile.ts";
import { rulesPath } from "../../../src/state/rules.ts";
import { State } from "../../../src/state/state.ts";
import { scratchDir } from "../../support/scratch.ts";

export const setRules = (profile, rules: object[] | string) =>
  writePrivateFile(rulesPath(profile), typeof rules === "string" ? rules : JSON.stringify({ rules }));

/** A judge in a scratch home, whose `bin` comes first on PATH. */
export function ruled(rules: object[] | string) {
  const home = scratchDir();
  const env = { HOME: home, PATH: `${home}/bin:/usr/bin:/bin` };
  const state = new State(resolveProfile(undefined, env), env);
  setRules(state.profile, rules);
  const judge = new Judge(state);
  const hit = (command: string | string[], agent = "main") => {
    const argv = typeof command === "string" ? ["/bin/sh", "-c", command] : command;
    return judge.ruleFor(judge.resolve(parseCommand(argv, process.platform), home), agent);
  };
  return { home, env, state, hit, decision: (command, agent?) => hit(command, agent)?.decision ?? "allow" };
}
