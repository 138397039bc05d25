import { release, type } from "node:os";
import { escapeForDisplay } from "../../base/display.ts";
import { BUILD, UPSTREAM_VERSION, VERSION } from "../../base/version.ts";
import { abilityResults, nativeResults, type Result, withoutPaths } from "../../diagnose/selftest/selftest.ts";
import { command, LAUNCH_FLAG, toggle } from "../grammar/command.ts";
import { jsonLine, warn } from "../output.ts";
import { stopSignal } from "../signals.ts";

const FAILED = 3;
const NAME_WIDTH = 28;

function lineOf({ status, name, detail }: Result): string {
  const lead = `${(status === "failed" ? "FAILED" : status).padEnd(9)}${name.padEnd(NAME_WIDTH)}`;
  const lines = detail.split("\n").map(escapeForDisplay);
  return lead + lines.join(`\n${" ".repeat(lead.length)}`);
}

export default command({
  description: "Check the native layer on this system, and print a report for a bug",
  examples: ["selftest", "selftest --interactive"],
  args: {
    interactive: toggle("Also have the app try each desktop ability"),
    ...LAUNCH_FLAG,
  },
  async run(context) {
    const { args, json, profile, binary } = context;
    const signal = stopSignal();
    const system = `${type()} ${release()} ${process.arch}`;
    if (!json)
      console.log(`${binary} ${VERSION} (${BUILD}) for OpenClaw ${UPSTREAM_VERSION}, Bun ${Bun.version}, ${system}\n`);

    const checks: Result[] = [];
    const report = (result: Result): void => {
      signal.throwIfAborted();
      const check = { ...result, detail: withoutPaths(result.detail.trim(), profile) };
      checks.push(check);
      if (!json) console.log(lineOf(check));
    };
    for await (const result of nativeResults(signal)) report(result);
    if (args.interactive) {
      warn(
        "The app will try the screen, the pointer and, if it is switched on, the camera. Answer its window at the end.",
      );
      for await (const result of abilityResults(context, args.launch !== false, signal)) report(result);
    }

    const count = (status: Result["status"]): number => checks.filter((check) => check.status === status).length;
    const ok = count("failed") === 0;
    const versions = { version: VERSION, build: BUILD, upstream: UPSTREAM_VERSION, bun: Bun.version, system };
    if (json) console.log(jsonLine({ ok, ...versions, checks }));
    else console.log(`\n${count("passed")} passed, ${count("failed")} failed, ${count("skipped")} skipped`);
    return ok ? 0 : FAILED;
  },
});
