import type { Finding } from "../../diagnose/doctor/checks.ts";
import { examine } from "../../diagnose/doctor/doctor.ts";
import { command } from "../grammar/command.ts";
import { type Cell, printResult } from "../output.ts";

const FAILED = 3;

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
  description: "Check the set-up, and say how to fix what is wrong. It changes nothing and does not start the app",
  examples: ["doctor", "doctor --json"],
  async run({ profile, env, json }) {
    const checks = await examine({ profile, env });
    const ok = checks.every(({ status }) => status !== "failed");
    printResult({ json, env }, { ok, checks }, checks.flatMap(rowsOf));
    return ok ? 0 : FAILED;
  },
});
