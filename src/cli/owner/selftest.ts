import { release, type } from "node:os";
import { admin } from "../../api/admin.ts";
import { escapeForDisplay } from "../../base/display.ts";
import { codeOf, messageOf } from "../../base/failure.ts";
import { BUILD, UPSTREAM_VERSION, VERSION } from "../../base/version.ts";
import { ABILITIES, ABILITY_TIMEOUT_MS } from "../../diagnose/selftest/abilities.ts";
import { CHECKS } from "../../diagnose/selftest/checks.ts";
import { childArgv, isolated } from "../../diagnose/selftest/isolate.ts";
import { type Outcome, outcomeSchema } from "../../diagnose/selftest/outcome.ts";
import type { Profile } from "../../state/profile.ts";
import { type Context, command, LAUNCH_FLAG } from "../grammar/command.ts";
import { jsonLine, warn } from "../output.ts";
import { stopSignal } from "../signals.ts";

const FAILED = 3;
const NAME_WIDTH = 28;
/** The app's own deadline comes first. */
const REPLY_TIMEOUT_MS = ABILITY_TIMEOUT_MS + 15_000;

type Result = Outcome & { name: string };

/** One request each, so that an ability which brings the app down is named, and the next starts it again. */
async function* abilities(context: Pick<Context, "profile" | "env">, launch: boolean, signal: AbortSignal) {
  warn("The app will try the screen, the pointer and, if it is switched on, the camera. Answer its window at the end.");
  for (const ability of Object.keys(ABILITIES)) {
    const name = `desktop.${ability}`;
    const options = { launch, signal, timeoutMs: REPLY_TIMEOUT_MS };
    try {
      yield { name, ...(await admin(context, { operation: "selftest.try", ability }, outcomeSchema, options)) };
    } catch (error) {
      const isAbsent = codeOf(error) === "unreachable";
      yield { name: isAbsent ? "desktop" : name, status: "failed" as const, detail: messageOf(error) };
      if (isAbsent) return;
    }
  }
}

function withoutPaths(text: string, { stateDir, home }: Profile): string {
  const hidden = text.replaceAll(stateDir, "STATE_DIR");
  return home === "/" ? hidden : hidden.replaceAll(home, "~");
}

function lineOf({ status, name, detail }: Result): string {
  const lead = `${(status === "failed" ? "FAILED" : status).padEnd(9)}${name.padEnd(NAME_WIDTH)}`;
  return (
    lead +
    detail
      .split("\n")
      .map(escapeForDisplay)
      .join(`\n${" ".repeat(lead.length)}`)
  );
}

export default command({
  description: "Check the native layer on this system, and print a report for a bug",
  examples: ["selftest", "selftest --interactive"],
  args: {
    interactive: { type: "boolean", description: "Also have the app try each desktop ability" },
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
    for (const name of CHECKS.keys()) report({ name, ...(await isolated(childArgv(name), signal)) });
    if (args.interactive) for await (const result of abilities(context, args.launch !== false, signal)) report(result);

    const count = (status: Outcome["status"]): number => checks.filter((check) => check.status === status).length;
    const ok = count("failed") === 0;
    const versions = { version: VERSION, build: BUILD, upstream: UPSTREAM_VERSION, bun: Bun.version, system };
    if (json) console.log(jsonLine({ ok, ...versions, checks }));
    else console.log(`\n${count("passed")} passed, ${count("failed")} failed, ${count("skipped")} skipped`);
    return ok ? 0 : FAILED;
  },
});
