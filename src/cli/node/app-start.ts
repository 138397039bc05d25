// Sees to it, as the node host starts, that there is an app to forward commands to.

import { controlSocketPath } from "../../api/control-wire.ts";
import { type Caller, wasStopped, withApp } from "../../api/launch.ts";
import { Failure, messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import { statusOf } from "../../process/linux-processes.ts";

/** They are the node host's. The app would show them to the Gateway that is its own. */
const HOST_SECRETS = [
  "OPENCLAW_GATEWAY_TOKEN",
  "OPENCLAW_GATEWAY_PASSWORD",
  "CF_ACCESS_CLIENT_ID",
  "CF_ACCESS_CLIENT_SECRET",
];

interface Starting {
  launch: boolean;
  asService: boolean;
}

async function reachApp({ profile }: Caller): Promise<void> {
  using _socket = await Bun.connect({ unix: controlSocketPath(profile.profileDir), socket: { data() {} } }).catch(
    () => {
      throw new Failure("unreachable", 'The app is not running. Start it with "openclaw-mac start".');
    },
  );
}

async function launchApp({ profile, env }: Caller, asService: boolean): Promise<AsyncDisposable | undefined> {
  const { endApp, startApp } = await import("../../api/app-process.ts");
  const service = await (await import("../../service/app-service.ts")).appService(profile, env);
  await service?.start();
  const appEnv = Object.fromEntries(Object.entries(env).filter(([name]) => !HOST_SECRETS.includes(name)));
  const pid = await startApp({ profile, env: appEnv }, service ? "awaited" : true);
  log.info(`Started the app, which runs the commands, as process ${pid}.`);
  if (service || !asService || process.platform === "darwin") return undefined;
  // systemd counts it as part of our service, and would kill it before it has answered for its commands.
  return {
    async [Symbol.asyncDispose]() {
      if (statusOf(pid)?.parent === process.pid) await endApp(pid);
    },
  };
}

/** Only at the start, so that no call of an agent's brings back an app that the owner has quit. Never fails. */
export async function ensureApp(caller: Caller, { launch, asService }: Starting): Promise<AsyncDisposable | undefined> {
  const isRunning = await reachApp(caller).then(
    () => true,
    () => false,
  );
  if (isRunning) return undefined;
  try {
    if (launch && !wasStopped(caller.profile)) return await launchApp(caller, asService);
    // For its account of why there is no app.
    await withApp(caller, { launch: false }, () => reachApp(caller));
  } catch (error) {
    log.warn(`${messageOf(error)} Until it runs, every command fails. "--exec-host local" needs no app.`);
  }
  return undefined;
}
