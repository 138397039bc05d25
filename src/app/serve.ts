import { appLogPath, liftStop } from "../api/launch.ts";
import { codeOf, messageOf } from "../base/failure.ts";
import { keepLogIn, log, logLine } from "../base/log.ts";
import { LogFile } from "../base/log-file.ts";
import type { MainThread } from "../desktop/macos/threads/main-thread.ts";
import { adoptOrphans } from "../process/orphans.ts";
import type { Environment, Profile } from "../state/profile.ts";
import { State } from "../state/state.ts";
import { runApp } from "./app.ts";
import { FirstCopy } from "./first-copy.ts";

/** Plain data, since on macOS it crosses to the service's thread. */
export interface AppLaunch {
  profile: Profile;
  env: Environment;
  headless: boolean;
  attachOnly: boolean;
}

/** Runs the app until it is stopped, or names the copy that already serves this profile. */
export async function serveApp(launch: AppLaunch, main: MainThread | undefined, stop: AbortSignal): Promise<void> {
  const { profile, env, ...options } = launch;
  const logFile = new LogFile(appLogPath(profile));
  keepLogIn(logFile);
  using state = new State(profile, env);
  await adoptOrphans();
  try {
    liftStop(profile);
    await runApp(state, { ...options, main }, stop);
  } catch (error) {
    if (codeOf(error) !== "lease_held") {
      // Our caller prints it on stderr.
      if (!logFile.isStderr()) logFile.append(logLine("error", messageOf(error)));
      throw error;
    }
    const name =
      main && error instanceof FirstCopy
        ? (await import("../desktop/macos/apps.ts")).describeApplication(error.pid)
        : undefined;
    log.info(`The app is already running for profile ${profile.name}${name ? `: ${name}` : ""}. ${messageOf(error)}`);
  }
}
