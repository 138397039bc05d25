import { closeSync, existsSync, mkdirSync, openSync } from "node:fs";
import { dirname, join } from "node:path";
import { codeOf, Failure, messageOf } from "../base/failure.ts";
import { realPath } from "../ffi/real-path.ts";
import { foundServerBusy } from "../ipc/client.ts";
import { Marker } from "../state/marker.ts";
import { type Environment, type Profile, placeVariables } from "../state/profile.ts";
import { ourBundle } from "./app-bundle.ts";

const RETRY_MS = 20;
const START_TIMEOUT_MS = 15_000;
/** Our pid, given to an app that we start. Without it the app would take us for a host that runs it as a command. */
export const LAUNCHER_VARIABLE = "OPENCLAW_MAC_LAUNCHER";

export function appLogPath({ hostDir }: Profile): string {
  return join(hostDir, "app.log");
}

/** Started by Launch Services, the app answers for its own permissions, and inherits none of our descriptors. */
export function openArgv(app: string, profile: Profile, env: Environment, logPath: string): string[] {
  const variables = Object.entries({
    HOME: profile.home,
    OPENCLAW_PROFILE: profile.name,
    ...placeVariables(profile, env),
  });
  const flags = variables.flatMap(([name, value]) => (value ? ["--env", `${name}=${value}`] : []));
  return ["/usr/bin/open", "-g", "-n", "-a", app, "--stderr", logPath, ...flags, "--args", "--background-only"];
}

function launchArgv(profile: Profile, env: Environment, logPath: string): string[] {
  const own = realPath(process.execPath);
  try {
    if (process.platform === "darwin") return openArgv(ourBundle(own), profile, env, logPath);
    const app = join(dirname(own), "OpenClaw");
    if (existsSync(app)) return [app, "--profile", profile.name, "--background-only"];
    throw new Failure("no_app", `There is no ${app} to start.`);
  } catch (error) {
    throw new Failure("unreachable", `The app is not running. ${messageOf(error)} "openclaw-mac daemon" also runs it.`);
  }
}

/** Not through the supervisor: the app is meant to outlive us. */
function spawnApp({ profile, env }: Caller): Bun.Subprocess {
  const logPath = appLogPath(profile);
  const argv = launchArgv(profile, env, logPath);
  mkdirSync(profile.hostDir, { recursive: true, mode: 0o700 });
  // For what the runtime itself prints, as at a crash.
  const log = openSync(logPath, "a", 0o600);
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

/** Whether the owner has run `stop`, and nothing has started the app since. */
export function wasStopped(profile: Profile): boolean {
  return new Marker(profile, "stopped").isSet() === true;
}

/** Lets commands start the app again. */
export function liftStop(profile: Profile): void {
  if (wasStopped(profile)) new Marker(profile, "stopped").set(false);
}

export interface Launching {
  /** "awaited": somebody else is starting it. */
  launch: boolean | "awaited";
  timeoutMs?: number;
}

/** Makes a call to the app, starting it first if need be. Only a call that sent nothing is made again. */
export async function withApp<T>(
  caller: Caller,
  { launch, timeoutMs = START_TIMEOUT_MS }: Launching,
  call: () => Promise<T>,
): Promise<T> {
  const deadline = performance.now() + timeoutMs;
  let app: Bun.Subprocess | undefined;
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (codeOf(error) !== "unreachable" || foundServerBusy(error)) throw error;
      if (wasStopped(caller.profile))
        throw new Failure("unreachable", `The app was stopped. Start it with "${startCommand(caller.profile)}".`);
      if (!launch) throw error;
    }
    if (app?.exitCode || performance.now() > deadline) {
      const logPath = appLogPath(caller.profile);
      throw new Failure("unreachable", `The app did not start, or does not answer. Its log is ${logPath}.`);
    }
    if (!app && launch === true) {
      // An app that an agent's command started would have that command's environment.
      await (await import("../process/ancestry.ts")).refuseDescendant(process.pid, "start the stopped app");
      app = spawnApp(caller);
    }
    await Bun.sleep(RETRY_MS);
  }
}

export function startCommand({ name }: Profile): string {
  return `openclaw-mac start${name === "default" ? "" : ` --profile ${name}`}`;
}
