import { closeSync, existsSync, mkdirSync, openSync, realpathSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { codeOf, Failure } from "../base/failure.ts";
import { type Environment, type Profile, placeVariables } from "../state/profile.ts";

const RETRY_MS = 20;
const START_TIMEOUT_MS = 15_000;
/** Our pid, given to an app that we start. Without it the app would take us for a host that runs it as a command. */
export const LAUNCHER_VARIABLE = "OPENCLAW_MAC_LAUNCHER";
/** The log of an app that we start begins anew once it is this long. */
const MAX_LOG_BYTES = 5 * 1024 * 1024;

/** Started by Launch Services, the app answers for its own permissions, and inherits none of our descriptors. */
export function openArgv(app: string, profile: Profile, env: Environment, logPath: string): string[] {
  const variables = Object.entries({ OPENCLAW_PROFILE: profile.name, ...placeVariables(profile, env) });
  const flags = variables.flatMap(([name, value]) => (value ? ["--env", `${name}=${value}`] : []));
  return ["/usr/bin/open", "-g", "-n", "-a", app, "--stderr", logPath, ...flags, "--args", "--background-only"];
}

function launchArgv(profile: Profile, env: Environment, logPath: string): string[] {
  const directory = dirname(realpathSync(process.execPath));
  const app =
    process.platform === "darwin"
      ? (/^(.*\.app)\/Contents\/MacOS$/.exec(directory)?.[1] ?? "/Applications/OpenClaw.app")
      : join(directory, "OpenClaw");
  if (!existsSync(app)) {
    throw new Failure(
      "unreachable",
      `The app is not running, and there is no ${app} to start. Run "openclaw-mac daemon".`,
    );
  }
  if (process.platform !== "darwin") return [app, "--profile", profile.name, "--background-only"];
  return openArgv(app, profile, env, logPath);
}

/** Not through the supervisor: the app is meant to outlive us. */
function startApp(profile: Profile, env: Environment, logPath: string): Bun.Subprocess {
  const argv = launchArgv(profile, env, logPath);
  mkdirSync(profile.hostDir, { recursive: true, mode: 0o700 });
  const overgrown = (statSync(logPath, { throwIfNoEntry: false })?.size ?? 0) > MAX_LOG_BYTES;
  const log = openSync(logPath, overgrown ? "w" : "a", 0o600);
  const appEnv = { ...env, ...placeVariables(profile, env), [LAUNCHER_VARIABLE]: String(process.pid) };
  try {
    const cwd = existsSync(profile.home) ? profile.home : "/";
    const app = Bun.spawn(argv, { cwd, env: appEnv, stdio: ["ignore", log, log], detached: true });
    app.unref();
    return app;
  } finally {
    closeSync(log);
  }
}

export interface Caller {
  profile: Profile;
  env: Environment;
}

/** Makes a call to the app, starting it first if need be. Only a call that sent nothing is made again. */
export async function withApp<T>(
  { profile, env }: Caller,
  { launch, timeoutMs = START_TIMEOUT_MS }: { launch: boolean; timeoutMs?: number },
  call: () => Promise<T>,
): Promise<T> {
  const deadline = performance.now() + timeoutMs;
  const logPath = join(profile.hostDir, "app.log");
  let app: Bun.Subprocess | undefined;
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (!launch || codeOf(error) !== "unreachable") throw error;
    }
    if (app?.exitCode || performance.now() > deadline) {
      throw new Failure("unreachable", `The app did not start, or does not answer. Its log is ${logPath}.`);
    }
    // An app that an agent's command started would have that command's environment.
    if (!app) await (await import("../process/ancestry.ts")).refuseDescendant(process.pid, "start the stopped app");
    app ??= startApp(profile, env, logPath);
    await Bun.sleep(RETRY_MS);
  }
}
