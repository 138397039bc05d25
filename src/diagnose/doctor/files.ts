// What can be checked with the app stopped.

import { existsSync, lstatSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { SOCKETS } from "../../api/operations.ts";
import { messageOf } from "../../base/failure.ts";
import type { Judge } from "../../exec/judge.ts";
import { policyWarnings } from "../../exec/policy-warnings.ts";
import { ownUid } from "../../ffi/libc.ts";
import { readControlToken, tokenPathBeside } from "../../ipc/control-token.ts";
import { WRITABLE_BY_OTHERS } from "../../ipc/directory.ts";
import { checkSocketPathLength } from "../../ipc/socket-file.ts";
import { shellQuote } from "../../shell/word.ts";
import { type GatewayConfig, gatewayConfigSchema } from "../../state/config/gateway.ts";
import { configReader } from "../../state/config/reader.ts";
import { expandHome } from "../../state/profile.ts";
import { rulesPath } from "../../state/rules.ts";
import type { State } from "../../state/state.ts";
import { type Check, type Finding, failed, ok, skipped, together } from "./checks.ts";

type Problem = [detail: string, fix: string];

export function gatewayConfigOf({ profile, env }: State): GatewayConfig {
  return configReader(profile, env, gatewayConfigSchema)().gateway;
}

function socketProblems(path: string, appRuns: boolean): Problem[] {
  checkSocketPathLength(path);
  const directory = dirname(path);
  if ((statSync(directory, { throwIfNoEntry: false })?.mode ?? 0) & WRITABLE_BY_OTHERS)
    return [[`Other users can write to ${directory}.`, `chmod go-w ${shellQuote(directory)}`]];
  const file = lstatSync(path, { throwIfNoEntry: false });
  if (!file) return appRuns ? [[`${path} is missing.`, "Restart the app."]] : [];
  if (!file.isSocket() || file.uid !== ownUid())
    return [[`${path} is not a socket of yours.`, `mv ${shellQuote(path)} ${shellQuote(`${path}.old`)}`]];
  const mode = file.mode & 0o777;
  return mode === 0o600 ? [] : [[`${path} has mode ${mode.toString(8)}.`, `chmod 600 ${shellQuote(path)}`]];
}

async function sockets({ approvals, profile }: State, appRuns: boolean): Promise<Finding> {
  // A store that cannot be read has a check of its own.
  const stored = await approvals.peek().catch(() => undefined);
  const exec = expandHome(stored?.document.socket.path ?? approvals.defaultSocketPath, profile.openclawHome);
  const paths = [exec, SOCKETS.control.pathIn(profile.profileDir), SOCKETS.admin.pathIn(profile.profileDir)];
  const problems = paths.flatMap((path) => socketProblems(path, appRuns));
  return together("failed", problems) ?? ok(appRuns ? "All three are private." : "Nothing is in their way.");
}

function tokens({ profile }: State): Finding {
  const socket = SOCKETS.control.pathIn(profile.profileDir);
  const token = tokenPathBeside(socket);
  if (!lstatSync(token, { throwIfNoEntry: false }) && !existsSync(socket))
    return skipped("The app makes them when it first starts.");
  try {
    readControlToken(socket);
  } catch (error) {
    return failed(messageOf(error), `Run "rm -f ${shellQuote(token)}", and restart the app.`);
  }
  const holder = join(profile.stateDir, "state", "openclaw.sqlite");
  if ((statSync(holder, { throwIfNoEntry: false })?.mode ?? 0) & 0o077)
    return failed(`${holder} holds the exec socket's token, and is not private.`, `chmod 600 ${shellQuote(holder)}`);
  return ok("The control and exec tokens are private.");
}

async function policy(judge: Judge): Promise<Finding> {
  const { document } = await judge.state.approvals.peek();
  const open = [...new Set(["main", "*", ...Object.keys(document.agents)])].filter((agent) => {
    const { security, ask } = judge.policy(document, agent);
    return security.value === "full" && ask.value !== "always";
  });
  const problems = (await policyWarnings(judge)).map(
    ({ subject, problem, fix }): Problem => [`${subject}: ${problem}`, fix],
  );
  // Without a sandbox such a command asks, and that has a check of its own.
  const isConfined = judge.state.settings.current()["sandbox.mode"] !== "off";
  if (open.length > 0 && !isConfined) {
    const agents = open.map((agent) => (agent === "*" ? "any agent without a policy" : agent)).join(", ");
    problems.unshift([
      `Every command that no rule stops runs unconfined and without asking, for: ${agents}.`,
      'Run "openclaw-mac settings set sandbox.mode auto" to confine them, or "openclaw-mac policy set ask" to be asked.',
    ]);
  }
  const fine =
    open.length > 0
      ? "A command that nobody vouched for runs only in the sandbox."
      : "No agent may run everything unasked.";
  return together("warning", problems) ?? ok(fine);
}

export function fileChecks(judge: Judge, appRuns: () => Promise<boolean>): Check[] {
  const { state } = judge;
  const { profile } = state;
  const reads = (name: string, path: string, read: () => unknown): Check => ({
    name,
    fix: `Correct ${path}. A running app follows.`,
    run() {
      read();
      return ok(existsSync(path) ? path : `There is no ${path}, so the defaults apply.`);
    },
  });
  return [
    {
      name: "sockets",
      fix: "Use a state directory of your own with a short path, and restart the app.",
      run: async () => sockets(state, await appRuns()),
    },
    { name: "tokens", fix: `Make ${profile.profileDir} a directory of your own.`, run: () => tokens(state) },
    reads("config", profile.configPath, () => [state.execConfig(), gatewayConfigOf(state)]),
    reads("settings", state.settings.path, state.settings.current),
    reads("rules", rulesPath(profile), state.rules),
    {
      name: "store.shared",
      fix: 'Run "openclaw doctor --fix". If only the document is malformed, run "openclaw approvals set --file FILE".',
      async run() {
        const { json } = await state.approvals.peek();
        return ok(json === undefined ? "It holds no approvals document yet." : state.approvals.location);
      },
    },
    {
      name: "store.host",
      fix: `Do as it says. To start afresh, without saved Gateways, timed grants and audit, stop the app and move ${state.database.path}* away.`,
      run: () => ok(state.database.verify() ? state.database.path : "It is made on first use."),
    },
    { name: "policy", fix: "Correct the config, settings or store, as their checks say.", run: () => policy(judge) },
  ];
}
