import type { Caller } from "../../api/launch.ts";
import { Judge } from "../../exec/judge.ts";
import { State } from "../../state/state.ts";
import { agentExecCheck } from "./agent-exec.ts";
import { appChecks, askApp } from "./app.ts";
import { type Finding, runChecks } from "./checks.ts";
import { fileChecks } from "./files.ts";
import { programChecks } from "./programs.ts";
import { sandboxCheck } from "./sandbox.ts";

/** Longer than the wait for a locked store, which has a better message. */
const CHECK_TIMEOUT_MS = 10_000;

export async function examine({ profile, env }: Caller): Promise<(Finding & { name: string })[]> {
  using state = new State(profile, env);
  const judge = new Judge(state);
  const answers = askApp(state);
  const description = answers.then((app) => app.description);
  const appRuns = async (): Promise<boolean> => ((await answers).status ?? (await description)) !== undefined;
  const findings = await runChecks(
    [
      ...appChecks(answers, state),
      agentExecCheck(answers, state),
      ...fileChecks(judge, appRuns),
      ...programChecks(judge, description),
      sandboxCheck(state),
    ],
    CHECK_TIMEOUT_MS,
  );
  // Pasted without the profile, a fix would act on another one.
  const cli = profile.name === "default" ? "openclaw-mac " : `openclaw-mac --profile ${profile.name} `;
  return findings.map((each) => ("fix" in each ? { ...each, fix: each.fix.replaceAll("openclaw-mac ", cli) } : each));
}
