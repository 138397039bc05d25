// Finds, starts and ends the app's process.

import { codeOf, Failure } from "../base/failure.ts";
import { hasEnded } from "../base/replace-file.ts";
import { ownUid, peerCredentials } from "../ffi/libc.ts";
import { isQueueFull } from "../ipc/client.ts";
import { fdOf } from "../ipc/wire.ts";
import { statusOf } from "../process/linux-processes.ts";
import type { Profile } from "../state/profile.ts";
import { controlSocketPath } from "./control-wire.ts";
import { type Caller, liftStop, withApp } from "./launch.ts";
import { callApp } from "./operation-client.ts";

/** Longer than the app takes to end its commands and its Gateway. */
export const STOP_GRACE_MS = 20_000;
const KILL_WAIT_MS = 5000;
const CHECK_MS = 10;

/** The process that serves the control socket. The kernel is asked, so a stuck app is found too. */
export async function appPid({ profileDir }: Profile): Promise<number | undefined> {
  const path = controlSocketPath(profileDir);
  using socket = await Bun.connect({ unix: path, socket: { data() {} } }).catch((error: unknown) => {
    if (isQueueFull(path, error)) throw new Failure("busy", `The app takes no connection on ${path}. Try again.`);
    return undefined;
  });
  if (!socket) return undefined;
  const peer = peerCredentials(fdOf(socket));
  // Linux reports 0 for a process outside our pid namespace.
  if (peer?.pid && peer.uid === ownUid()) return peer.pid;
  throw new Failure("peer_refused", `${path} is served by a process that is not yours, or cannot be seen from here.`);
}

/** Starts the app unless it runs, even after `stop`, and gives its pid once it answers. "awaited" only waits for that. */
export async function startApp(caller: Caller, launch: true | "awaited" = true): Promise<number> {
  liftStop(caller.profile);
  return (await withApp(caller, { launch }, () => callApp(caller, "app.describe", {}))).pid;
}

/** Asks the app to stop, and kills it if it will not. Resolves once it has gone. */
export async function endApp(pid: number): Promise<void> {
  // A suspended process would not act on SIGTERM.
  if (await goneAfter(pid, ["SIGTERM", "SIGCONT"], STOP_GRACE_MS)) return;
  if (await goneAfter(pid, ["SIGKILL"], KILL_WAIT_MS)) return;
  throw new Failure("operation_timeout", `The app (process ${pid}) has not ended, even after SIGKILL.`);
}

async function goneAfter(pid: number, signals: NodeJS.Signals[], timeoutMs: number): Promise<boolean> {
  try {
    for (const signal of signals) process.kill(pid, signal);
  } catch (error) {
    if (codeOf(error) !== "ESRCH") throw error;
  }
  const deadline = performance.now() + timeoutMs;
  while (!isGone(pid) && performance.now() < deadline) await Bun.sleep(CHECK_MS);
  return isGone(pid);
}

/** In a container there may be nobody to collect it. */
function isGone(pid: number): boolean {
  const status = statusOf(pid);
  return status ? status.zombie && status.threads <= 1 : hasEnded(pid);
}
