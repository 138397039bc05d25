// X itself knows nothing of locking. The lockers of GNOME, KDE, Xfce, MATE and Cinnamon report on the session bus.
import { runCommand } from "../../process/run.ts";
import { spawnSupervised } from "../../process/supervisor.ts";
import type { Environment } from "../../state/profile.ts";
import type { LockState, Screen } from "../desktop.ts";

const LOCKERS = ["gnome", "freedesktop", "xfce", "mate", "cinnamon"].map((desktop) => `org.${desktop}.ScreenSaver`);
const CALL_TIMEOUT_MS = 2000;
/** A locker's own signal, and its start or end. */
const CHANGES = ["member=ActiveChanged", ...LOCKERS.map((name) => `member=NameOwnerChanged,arg0=${name}`)];

function busProgram(env: Environment, name: string): string | null {
  // Without an address, D-Bus would start a bus of its own.
  return env.DBUS_SESSION_BUS_ADDRESS ? Bun.which(name, { PATH: env.PATH ?? "" }) : null;
}

/** Undefined when the bus or a locker did not answer, which a later try may cure. */
async function askLockers(env: Environment): Promise<LockState | undefined> {
  const send = busProgram(env, "dbus-send");
  if (!send) return "unknown";
  const call = async (name: string, method: string): Promise<string> => {
    const argv = [
      send,
      "--session",
      "--print-reply",
      `--dest=${name}`,
      `/${name.replaceAll(".", "/")}`,
      `${name}.${method}`,
    ];
    const signal = new AbortController().signal;
    return (await runCommand({ argv, cwd: "/", env, timeoutMs: CALL_TIMEOUT_MS, signal })).stdout;
  };
  // Only those that run: a call to any other would start it.
  const running = await call("org.freedesktop.DBus", "ListNames");
  const lockers = LOCKERS.filter((name) => running.includes(`"${name}"`));
  if (lockers.length === 0) return running ? "unknown" : undefined;
  const answers = (await Promise.all(lockers.map((name) => call(name, "GetActive")))).join();
  if (answers.includes("boolean true")) return "locked";
  return answers.includes("boolean false") ? "unlocked" : undefined;
}

export function screenLock(env: Environment): Pick<Screen, "lockState" | "watchLock"> {
  /** Each running watch's latest answer, which spares every capture and click a process. */
  const latest = new Map<object, Promise<LockState | undefined>>();
  return {
    lockState: async () => (await latest.values().next().value) ?? (await askLockers(env)) ?? "unknown",
    watchLock(changed) {
      const monitor = busProgram(env, "dbus-monitor");
      if (!monitor) return () => {};
      const child = spawnSupervised([monitor, "--session", "--profile", ...CHANGES], { env, stdout: "pipe" });
      let stopped = false;
      const follow = async (): Promise<void> => {
        let last: LockState = "unknown";
        // Any program may send the signal, so it is only the cue to ask.
        for await (const _cue of child.stdout) {
          const asking = askLockers(env).catch(() => undefined);
          latest.set(child, asking);
          const state = (await asking) ?? "unknown";
          if (state !== last && !stopped) changed(state);
          last = state;
        }
      };
      void follow().finally(() => latest.delete(child));
      return () => {
        stopped = true;
        void child.stop();
      };
    },
  };
}
