import { appChecks, askApp } from "../../diagnose/doctor/app.ts";
import { type Finding, runChecks } from "../../diagnose/doctor/checks.ts";
import { fileChecks } from "../../diagnose/doctor/files.ts";
import { programChecks } from "../../diagnose/doctor/programs.ts";
import { Judge } from "../../exec/judge.ts";
import { State } from "../../state/state.ts";
import { command } from "../grammar/command.ts";
import { type Cell, jsonLine, printTable } from "../output.ts";

const FAILED = 3;
/** Longer than the wait for a locked store, which has a better message. */
const CHECK_TIMEOUT_MS = 10_000;

const LABELS: Record<Finding["status"], Cell> = {
  ok: { text: "ok", colour: "green" },
  skipped: "skipped",
  warning: { text: "warning", colour: "yellow" },
  failed: { text: "FAILED", colour: "red" },
};

function rowsOf(check: Finding & { name: string }): Cell[][] {
  const [first = "", ...rest] = check.detail.split("\n");
  const fixes = "fix" in check ? check.fix.split("\n").map((fix) => `Fix: ${fix}`) : [];
  return [[LABELS[check.status], check.name, first], ...[...rest, ...fixes].map((line) => ["", "", line])];
}

export default command({
  description: "Check the set-up, and say how to fix what is wrong. It changes nothing and starts nothing",
  examples: ["doctor", "doctor --json"],
  async run({ profile, env, json }) {
    using state = new State(profile, env);
    const judge = new Judge(state);
    const answers = askApp(state);
    const description = answers.then((app) => app.description);
    const appRuns = async (): Promise<boolean> => ((await answers).status ?? (await description)) !== undefined;
    const findings = await runChecks(
      [...appChecks(answers, state), ...fileChecks(judge, appRuns), ...programChecks(judge, description)],
      CHECK_TIMEOUT_MS,
    );
    // Pasted without the profile, a fix would act on another one.
    const cli = profile.name === "default" ? "openclaw-mac " : `openclaw-mac --profile ${profile.name} `;
    const checks = findings.map((each) =>
      "fix" in each ? { ...each, fix: each.fix.replaceAll("openclaw-mac ", cli) } : each,
    );
    const ok = checks.every(({ status }) => status !== "failed");
    if (json) console.log(jsonLine({ ok, checks }));
    else printTable(checks.flatMap(rowsOf), env);
    return ok ? 0 : FAILED;
  },
});
