import { closeSync, existsSync, mkdirSync, openSync, realpathSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { codeOf, Failure } from "../base/failure.ts";
import type { Environment, Profile } from "../state/profile.ts";

const RETRY_MS = 20;
/** The log of an app that we start begins anew once it is this long. */
const MAX_LOG_BYTES = 5 * 1024 * 1024;

function launchArgv(profile: Profile, env: Environment): string[] {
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
  // Started by Launch Services, the app answers for its own permissions instead of borrowing the terminal's.
  const overrides = ["OPENCLAW_STATE_DIR", "OPENCLAW_CONFIG_PATH"].filter((name) => env[name]);
  const variables = [`OPENCLAW_PROFILE=${profile.name}`, ...overrides.map((name) => `${name}=${env[name]}`)];
  return [
    "/usr/bin/open",
    "-gj",
    "-n",
    "-a",
    app,
    ...variables.flatMap((variable) => ["--env", variable]),
    "--args",
    "--background-only",
  ];
}

/** Not through the supervisor: the app is meant to outlive us. */
function startApp(profile: Profile, env: Environment, logPath: string): Bun.Subprocess {
  const argv = launchArgv(profile, env);
  mkdirSync(profile.hostDir, { recursive: true, mode: 0o700 });
  const overgrown = (statSync(logPath, { throwIfNoEntry: false })?.size ?? 0) > MAX_LOG_BYTES;
  const log = openSync(logPath, overgrown ? "w" : "a", 0o600);
  // Our directory may be removed or unmounted, so relative overrides are passed on resolved.
  const resolved = {
    OPENCLAW_STATE_DIR: env.OPENCLAW_STATE_DIR && profile.stateDir,
    OPENCLAW_CONFIG_PATH: env.OPENCLAW_CONFIG_PATH && profile.configPath,
  };
  try {
    const cwd = existsSync(profile.home) ? profile.home : "/";
    const app = Bun.spawn(argv, { cwd, env: { ...env, ...resolved }, stdio: ["ignore", log, log], detached: true });
    app.unref();
    return app;
  } finally {
    closeSync(log);
  }
}

export interface Reach {
  profile: Profile;
  env: Environment;
  launch: boolean;
  /** How long the app may take to start. */
  timeoutMs: number;
}

/** Makes a call to the app, starting it first if need be. Only a call that sent nothing is made again. */
export async function withApp<T>({ profile, env, launch, timeoutMs }: Reach, call: () => Promise<T>): Promise<T> {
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
