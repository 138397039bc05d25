// Sees to it, as the node host starts, that there is an app to forward commands to.

import { controlSocketPath } from "../../api/control-wire.ts";
import { type Caller, startCommand, wasStopped } from "../../api/launch.ts";
import { Failure, messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import { isQueueFull } from "../../ipc/client.ts";
import { statusOf } from "../../process/linux-processes.ts";
import type { State } from "../../state/state.ts";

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

function isServed(path: string): Promise<boolean> {
  return Bun.connect({ unix: path, socket: { data() {} } }).then(
    (socket) => {
      socket.end();
      return true;
    },
    (error: unknown) => isQueueFull(path, error),
  );
}

/** A profile has one app, wherever its state directory has been moved to. */
async function checkSameState({ profile, approvals }: State): Promise<void> {
  if (profile.stateDir === profile.profileDir || (await isServed((await approvals.socket()).path))) return;
  throw new Failure(
    "unreachable",
    `This profile's app does not serve ${profile.stateDir}. Add a --profile of its own.`,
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
export async function ensureApp(state: State, { launch, asService }: Starting): Promise<AsyncDisposable | undefined> {
  const { profile } = state;
  try {
    if (await isServed(controlSocketPath(profile.profileDir))) return void (await checkSameState(state));
    const stopped = wasStopped(profile);
    if (launch && !stopped) return await launchApp(state, asService);
    const why = stopped ? "was stopped" : "is not running";
    throw new Failure("unreachable", `The app ${why}. Start it with "${startCommand(profile)}".`);
  } catch (error) {
    log.warn(`${messageOf(error)} Until then every command fails. "--exec-host local" needs no app.`);
    return undefined;
  }
}
